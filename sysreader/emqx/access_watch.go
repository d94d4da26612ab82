package emqx

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"mqttaudit/internal/access"
	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/sysreader/adminapi"
	"mqttaudit/sysreader/broker"
)

const (
	// askEvery is how old the API's word on the rules may get, and askTimeout how long it may take.
	askEvery, askTimeout = 30 * time.Second, time.Minute
	// saveSlack is how soon after acl.conf EMQX writes cluster.hocon, when the dashboard saves the rules.
	saveSlack = 5 * time.Second

	onItsMachine = "Run this with sudo on EMQX's own Linux machine."
)

// rulesWatch keeps the access rules up to date, from the API where there is one, and else from the files.
type rulesWatch struct {
	source *evidence.Source
	place  broker.ConfigPlace
	api    *adminapi.Client

	askedAt time.Time
	asked   authorization
	askErr  error

	// rules stays the same value for as long as its basis does. lacks is what it is missing.
	basis         authorization
	rules         *accessRules
	lacks, stated model.Gap
}

// WatchRules returns a function that reads EMQX's access rules, and states them to a Poll source.
// The place may have a configuration, a copy of acl.conf, both or neither, and the API may be nil.
func WatchRules(source *evidence.Source, place broker.ConfigPlace, api *adminapi.Client) (refresh func(context.Context)) {
	if api != nil {
		api = api.Under(Product.API)
	}
	return (&rulesWatch{source: source, place: place, api: api}).refresh
}

func (w *rulesWatch) refresh(ctx context.Context) {
	a, known, gap := w.read(ctx)
	settings := evidence.Settings{Started: time.Now()} // what was just read holds for whichever process runs now
	if known {
		if w.rules == nil || !reflect.DeepEqual(a, w.basis) {
			var chain access.Chain
			chain, w.lacks = a.chain()
			w.basis, w.rules = a, newAccessRules(chain, a.file(), a.Proxied)
		}
		if w.lacks.Code == model.RulesUnread { // a malformed file says more than that it is a copy, or edited
			gap = w.lacks
			gap.NamedByHand = w.place.ACL != ""
		}
		gap = cmp.Or(gap, w.lacks)
		if gap.Code != model.RulesUnread {
			settings.Rules, settings.RulesInForce = w.rules, gap.Code == ""
		}
	}
	gap.Affects = model.Access
	w.source.Configure(settings)
	broker.ReplaceGap(w.source, &w.stated, gap)
}

// read returns what is known, and why that is not known to be in force.
func (w *rulesWatch) read(ctx context.Context) (a authorization, known bool, gap model.Gap) {
	var disk *layers
	if w.place.Path != "" {
		var err error
		if disk, err = readLayers(w.place); err != nil {
			disk, gap = nil, w.failure(model.ConfigUnread, w.place.Path, err)
		}
	}
	switch w.ask(ctx); {
	case w.api != nil && w.askErr == nil:
		a, gap = w.asked, model.Gap{}
		a.Sources = slices.Clone(a.Sources)
	case disk != nil:
		a, gap = disk.authorization(disk.live), disk.doubt()
	case w.place.ACL != "":
	case w.askErr != nil:
		return a, false, model.Gap{Code: model.RulesUnknown, Cause: "the API did not give the access rules: " + w.askErr.Error(), Step: onItsMachine}
	default:
		return a, false, gap
	}
	if w.place.ACL != "" {
		return w.withCopy(a, disk)
	}
	if file := a.fileSource(); file != nil {
		if problem := w.readFile(file, disk); problem.Code == model.RulesUnread || gap.Code == "" {
			gap = problem
		}
	}
	return a, true, gap
}

func (w *rulesWatch) ask(ctx context.Context) {
	if w.api == nil || time.Since(w.askedAt) < askEvery {
		return
	}
	limited, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	defer w.api.CloseIdleConnections()
	if asked, err := askAuthorization(limited, w.api); ctx.Err() == nil || w.askedAt.IsZero() { // else the audit has ended meanwhile
		w.asked, w.askErr, w.askedAt = asked, err, time.Now()
	}
}

func (w *rulesWatch) failure(code model.GapCode, name string, err error) model.Gap {
	if denied, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrPermission) {
		return model.Gap{Code: model.NeedsRoot, Subject: denied.Path}
	}
	return model.Gap{Code: code, Subject: name, Cause: err.Error(), NamedByHand: w.place.Started.IsZero()}
}

// withCopy puts the user's file in place of acl.conf.
func (w *rulesWatch) withCopy(a authorization, disk *layers) (_ authorization, known bool, gap model.Gap) {
	name := w.place.ACL
	data, err := broker.ConfigPlace{Path: name}.ReadFile(name, access.MaxSize)
	if err != nil {
		return a, false, model.Gap{Code: model.RulesUnread, Subject: name, Cause: err.Error(), NamedByHand: true}
	}
	if a.fileSource() == nil {
		a.Sources = append(a.Sources, source{Type: fileSource})
	}
	*a.fileSource() = source{Type: fileSource, Path: name, Text: string(data)}
	gap = model.Gap{Code: model.RulesUnproven, Subject: name, Step: onItsMachine}
	if disk != nil && !w.place.Started.IsZero() {
		gap.Step = "Leave out --acl, so that the broker's own file is read."
	}
	return a, true, gap
}

// readFile fills in acl.conf, and says why it is not known to be in force. The API reads it from the disk too, so that proves nothing.
func (w *rulesWatch) readFile(file *source, disk *layers) model.Gap {
	unproven := model.Gap{Code: model.RulesUnproven, Subject: file.Path, Step: onItsMachine}
	if disk == nil {
		return unproven
	}
	name, fromAPI := disk.authorization(disk.live).file(), file.Text != ""
	data, err := w.place.ReadFile(name, access.MaxSize)
	entry, statErr := w.place.Stat(name)
	switch err = cmp.Or(err, statErr); {
	case fromAPI && (err != nil || string(data) != file.Text):
		return unproven
	case err != nil:
		file.Unread = true
		return w.failure(model.RulesUnread, name, err)
	}
	file.Path, file.Text = name, string(data)
	switch {
	case w.place.Started.IsZero():
		return unproven
	case disk.loaded(entry.Changed) || disk.savedByEMQX(name, entry.Changed):
		return model.Gap{}
	}
	return model.Gap{Code: model.NotReloaded, Subject: name, Step: "Check the edits to " + name + ". " + access.InTheDashboard + ", and save it to load them."}
}

// savedByEMQX reports whether EMQX itself wrote a file of rules: it then writes cluster.hocon, of which it keeps some copies.
func (l *layers) savedByEMQX(name string, changed time.Time) bool {
	if name != path.Join(l.dataDir, "authz/acl.conf") {
		return false
	}
	folder := path.Dir(l.clusterFile())
	names, _ := l.place.ReadDir(folder)
	return slices.ContainsFunc(names, func(other string) bool {
		entry, err := l.place.Stat(path.Join(folder, other))
		after := entry.Changed.Sub(changed)
		return err == nil && strings.HasPrefix(other, "cluster.hocon") && after >= 0 && after < saveSlack
	})
}

// doubt says why the settings on disk may not be those in force.
func (l *layers) doubt() model.Gap {
	switch {
	case l.place.Started.IsZero():
		return model.Gap{Code: model.RulesUnproven, Subject: l.place.Path, Step: onItsMachine}
	case errors.Is(l.envErr, fs.ErrPermission):
		return model.Gap{Code: model.NeedsRoot, Subject: "EMQX's environment"}
	case l.envErr != nil:
		return model.Gap{Code: model.RulesUnknown, Cause: "the process that was found has ended", Step: "Start this command again."}
	case l.edited != "":
		return model.Gap{Code: model.NotReloaded, Subject: l.edited, Step: passKey}
	case !reflect.DeepEqual(l.authorization(l.live), l.authorization(l.atStart)):
		return model.Gap{Code: model.RulesUnknown, Cause: "the dashboard's settings differ from those that EMQX starts with, and either may be in force", Step: passKey}
	}
	return model.Gap{}
}
