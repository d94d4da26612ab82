package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/files"
	"github.com/goreleaser/nfpm/v2/rpm"
)

const description = summary + `
It finds forgotten wildcards, unknown clients, lossy historian paths and
refused subscriptions, and says what it could not see. It only listens.`

// format is a kind of package, and what its distributions do their own way.
type format struct {
	name       string
	packager   nfpm.Packager
	units, zsh string
	// An RPM's name has a release number, and its version cannot have a hyphen.
	release, hyphen string
}

var formats = []format{
	{name: "deb", packager: deb.Default, units: "/lib/systemd/system", zsh: "/usr/share/zsh/vendor-completions", hyphen: "-"},
	{name: "rpm", packager: rpm.DefaultRPM, units: "/usr/lib/systemd/system", zsh: "/usr/share/zsh/site-functions", release: "1", hyphen: "_"},
}

func (r release) writePackage(t target, f format) error {
	info := nfpm.WithDefaults(&nfpm.Info{
		Name: "mqttaudit", Arch: t.nfpm, MTime: r.date,
		Version: strings.ReplaceAll(r.version, "-", f.hyphen), VersionSchema: "none", Release: f.release,
		Section: "net", Priority: "optional", Maintainer: "mqttaudit maintainers", Description: description,
		Overridables: nfpm.Overridables{
			Contents: r.contents(t, f), Umask: 0o022,
			Deb: nfpm.Deb{Compression: "xz"},
			RPM: nfpm.RPM{Compression: "xz", BuildHost: "localhost"},
		},
	})
	name := f.packager.ConventionalFileName(info)
	var packed bytes.Buffer
	if err := f.packager.Package(info, &packed); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.to, name), packed.Bytes(), 0o644)
}

func (r release) contents(t target, f format) files.Contents {
	const doc = "/usr/share/doc/mqttaudit"
	file := func(from, to string) *files.Content {
		return &files.Content{Source: r.built(t, from), Destination: to}
	}
	tree := func(from, to string) *files.Content {
		return &files.Content{Source: r.built(t, from), Destination: to, Type: files.TypeTree}
	}
	// A package must own its folders, or rpm leaves them behind.
	folder := func(path string) *files.Content { return &files.Content{Destination: path, Type: files.TypeDir} }
	return files.Contents{
		file("mqttaudit", "/usr/bin/mqttaudit"),
		file("mqttaudit.service", f.units+"/mqttaudit.service"),
		file("completions/mqttaudit.bash", "/usr/share/bash-completion/completions/mqttaudit"),
		file("completions/mqttaudit.zsh", f.zsh+"/_mqttaudit"),
		file("completions/mqttaudit.fish", "/usr/share/fish/vendor_completions.d/mqttaudit.fish"),
		file("../man/*.1.gz", "/usr/share/man/man1/"),
		folder("/etc/mqttaudit"),
		folder("/usr/share/mqttaudit"),
		tree("schemas", "/usr/share/mqttaudit/schemas"),
		folder(doc),
		file("README.md", doc+"/"),
		file("CHANGELOG.md", doc+"/"),
		file("alerts.yaml", doc+"/"),
		file("dashboard.json", doc+"/"),
		tree("docs", doc+"/docs"),
		tree("compose", doc+"/compose"),
	}
}
