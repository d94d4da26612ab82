// Package report writes a Result in each output format.
package report

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

// Style is how text is laid out. The zero value suits a file.
type Style struct {
	Width   int // to wrap at; 0 for none
	Colour  bool
	Verbose bool // an audit has all of its evidence, steps and tables
	Topics  int  // topics to list in text; 0 for a few, negative for all in the result
}

// Format is one way to write a T.
type Format[T any] struct {
	Name       string
	Extensions []string
	Write      func(io.Writer, T, Style) error
}

// Formats is the ways to write one kind of result; the first is the default.
type Formats[T any] []Format[T]

// Audit is the formats of an audit's result.
var Audit = Formats[*model.Result]{
	Text(auditText), JSON[*model.Result](), HTML(handoverDocument), Markdown(handoverDocument),
	{"csv", []string{".csv"}, registerCSV}, {"junit", []string{".xml"}, auditJUnit},
}

// Names lists the formats' names.
func (fs Formats[T]) Names() (names []string) {
	for _, f := range fs {
		names = append(names, f.Name)
	}
	return names
}

// Named finds a format by its name or its extension.
func (fs Formats[T]) Named(name string) (Format[T], error) {
	name = strings.ToLower(name)
	for _, f := range fs {
		if f.Name == name || slices.Contains(f.Extensions, "."+name) {
			return f, nil
		}
	}
	return Format[T]{}, fmt.Errorf("there is no format %q here: the formats are %s", name, show.List(fs.Names(), len(fs)))
}

// ForFile finds the format that a file's extension asks for.
func (fs Formats[T]) ForFile(path string) (Format[T], error) {
	var known []string
	for _, f := range fs {
		if slices.Contains(f.Extensions, strings.ToLower(filepath.Ext(path))) {
			return f, nil
		}
		known = append(known, f.Extensions[0])
	}
	return Format[T]{}, fmt.Errorf("%s: the extension gives the format, and must be one of %s", path, strings.Join(known, " "))
}

// Save writes a whole file, or leaves the old one as it was.
func (fs Formats[T]) Save(path string, value T, style Style) error {
	f, err := fs.ForFile(path)
	if err != nil {
		return err
	}
	err = replaceFile(path, func(w io.Writer) error { return f.Write(w, value, style) })
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// String is a value in the first format, unwrapped.
func (fs Formats[T]) String(value T) string {
	var b strings.Builder
	_ = fs[0].Write(&b, value, Style{}) // a Builder cannot fail
	return b.String()
}
