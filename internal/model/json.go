package model

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// JSONOptions is how results are read and written. The forms are those of encoding/json,
// which cannot stream: in one piece, the text of a large site takes more memory than its audit.
var JSONOptions = json.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	jsonv1.ReportErrorsWithLegacySemantics(false), // which would read all the text first
	json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(writeFinding), json.MarshalToFunc(writeFold), json.MarshalToFunc(writeClient), json.MarshalToFunc(writeBroker),
	)),
)

// nullable is written as null if it is empty, because unknown is null in a result.
type nullable string

// MarshalJSONTo implements json.MarshalerTo.
func (s nullable) MarshalJSONTo(out *jsontext.Encoder) error {
	if s == "" {
		return out.WriteToken(jsontext.Null)
	}
	return out.WriteToken(jsontext.String(string(s)))
}

type findingJSON struct {
	*Finding
	Client nullable `json:"client"`
	Filter nullable `json:"filter"`
}

func writeFinding(out *jsontext.Encoder, f *Finding) error {
	return json.MarshalEncode(out, &findingJSON{f, nullable(f.Client), nullable(f.Filter)})
}

func writeFold(out *jsontext.Encoder, f *Fold) error {
	return json.MarshalEncode(out, &struct {
		findingJSON
		Count int `json:"count"`
	}{findingJSON{&f.Finding, nullable(f.Client), nullable(f.Filter)}, f.Count})
}

func writeClient(out *jsontext.Encoder, c *Client) error {
	return json.MarshalEncode(out, &struct {
		ID      nullable `json:"id"`
		Address nullable `json:"address"`
		Role    nullable `json:"role"`
		*Client
	}{nullable(c.ID), nullable(c.Address), nullable(c.Role), c})
}

func writeBroker(out *jsontext.Encoder, b *Broker) error {
	return json.MarshalEncode(out, &struct {
		URL      nullable `json:"url"`
		Product  nullable `json:"product"`
		Version  nullable `json:"version"`
		Protocol nullable `json:"protocol"`
		*Broker
	}{nullable(b.URL), nullable(b.Product), nullable(b.Version), nullable(b.Protocol), b})
}
