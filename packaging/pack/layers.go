package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/pem"
	"io"
	"io/fs"
	"os"
	"path"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	programPath = "usr/bin/mqttaudit"
	dataFolder  = "data"
	// Go looks in these by itself.
	authoritiesPath = "etc/ssl/certs/ca-certificates.crt"
	zonesFolder     = "usr/share/zoneinfo"
)

// entry is a file of a layer, or a folder if it has no data.
type entry struct {
	path string
	mode int64
	data []byte
}

// baseLayer is all that the program needs of a system, so that there is no base image to pull or to patch.
func (r release) baseLayer() (v1.Layer, error) {
	// Any user may write to these, as the image often has to run as the broker's.
	entries := []entry{{path: "tmp", mode: 0o1777}, {path: dataFolder, mode: 0o1777}, {authoritiesPath, 0o644, authorities()}}
	zones, err := zip.OpenReader(r.zones)
	if err != nil {
		return nil, err
	}
	defer zones.Close()
	for _, zone := range zones.File {
		data, err := fs.ReadFile(zones, zone.Name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{path.Join(zonesFolder, zone.Name), 0o644, data})
	}
	return r.layer(entries...)
}

// authorities is Mozilla's list. That of the machine that builds may have private ones.
func authorities() (list []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // a PEM file cannot say that one is trusted only in part
			list = append(list, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return list
}

func (r release) programLayer(t target) (v1.Layer, error) {
	program, err := os.ReadFile(r.built(t, "mqttaudit"))
	if err != nil {
		return nil, err
	}
	return r.layer(entry{programPath, 0o755, program})
}

func (r release) layer(entries ...entry) (v1.Layer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range withFolders(entries) {
		header := &tar.Header{Name: e.path, Mode: e.mode, Size: int64(len(e.data)), ModTime: r.date}
		if e.data == nil {
			header.Name += "/"
			header.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(e.data); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressionLevel(9), tarball.WithCompressedCaching)
}

// withFolders puts each entry's folders before it, as runtimes differ in the mode that they give a missing one.
func withFolders(entries []entry) (all []entry) {
	added := map[string]bool{".": true}
	var add func(entry)
	add = func(e entry) {
		if added[e.path] {
			return
		}
		added[e.path] = true
		add(entry{path: path.Dir(e.path), mode: 0o755})
		all = append(all, e)
	}
	for _, e := range entries {
		add(e)
	}
	return all
}
