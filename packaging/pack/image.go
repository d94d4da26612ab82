package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// imageUser is the customary ID of an image that needs no rights.
const imageUser = "65532:65532"

// writeImages writes a file for each target, which any `docker load` takes, and one OCI archive of them all, for a registry.
func (r release) writeImages() error {
	base, err := r.baseLayer()
	if err != nil {
		return err
	}
	var all v1.ImageIndex = empty.Index
	for _, t := range targets {
		platform, err := v1.ParsePlatform(t.platform)
		if err != nil {
			return err
		}
		image, err := r.image(t, platform, base)
		if err != nil {
			return fmt.Errorf("the image for %s: %w", t.platform, err)
		}
		if err := r.writeForDocker(t, image); err != nil {
			return err
		}
		all = mutate.AppendManifests(all, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return r.writeOCI(all)
}

func (r release) image(t target, platform *v1.Platform, base v1.Layer) (v1.Image, error) {
	program, err := r.programLayer(t)
	if err != nil {
		return nil, err
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err = mutate.ConfigFile(image, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Variant: platform.Variant,
		Created: v1.Time{Time: r.date}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + programPath}, Env: []string{"PATH=/usr/bin"}, User: imageUser, WorkingDir: "/" + dataFolder,
			Labels: map[string]string{
				"org.opencontainers.image.title":       "mqttaudit",
				"org.opencontainers.image.description": summary,
				"org.opencontainers.image.version":     r.version,
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, base, program)
}

// tag is the version without the characters that a tag cannot have.
func (r release) tag() string { return strings.NewReplacer("+", "_", "~", "_").Replace(r.version) }

func (r release) writeForDocker(t target, image v1.Image) error {
	tagged := map[name.Tag]v1.Image{}
	for _, text := range []string{r.tag(), "latest"} {
		tag, err := name.NewTag("mqttaudit:" + text)
		if err != nil {
			return err
		}
		tagged[tag] = image
	}
	return tarball.MultiWriteToFile(filepath.Join(r.to, r.name(t.folder)+".image.tar"), tagged)
}

func (r release) writeOCI(all v1.ImageIndex) error {
	folder, err := os.MkdirTemp("", "mqttaudit-image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path, err := layout.Write(folder, empty.Index)
	if err != nil {
		return err
	}
	if err := path.AppendIndex(all, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": r.tag()})); err != nil {
		return err
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := errors.Join(w.AddFS(os.DirFS(folder)), w.Close()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.to, r.name("linux")+".oci.tar"), archive.Bytes(), 0o644)
}
