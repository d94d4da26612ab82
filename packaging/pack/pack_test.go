package main

import (
	"archive/tar"
	"crypto/x509"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/require"
)

// output runs a program. Without it the test is skipped, or fails if MQTTAUDIT_NO_SKIP is set.
func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("MQTTAUDIT_NO_SKIP") == "" {
		t.Skip(program, "is not installed")
	}
	out, err := exec.Command(program, args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// packSample packs folders like those of packaging/release. Each one's program is the name of its platform.
func packSample(t *testing.T) release {
	r := release{version: "1.2.0-rc1+x", date: time.Now(), from: t.TempDir(), to: t.TempDir()}
	r.zones = filepath.Join(strings.TrimSpace(output(t, "go", "env", "GOROOT")), "lib/time/zoneinfo.zip")
	tree := fstest.MapFS{"man/mqttaudit.1.gz": {Data: []byte("page")}}
	for _, target := range targets {
		folder := r.name(target.folder) + "/"
		tree[folder+"mqttaudit"] = &fstest.MapFile{Data: []byte(target.platform), Mode: 0o755}
		for file := range strings.FieldsSeq(`mqttaudit.service README.md CHANGELOG.md alerts.yaml dashboard.json docs/install.md
			compose/compose.yaml schemas/policy.schema.json completions/mqttaudit.bash completions/mqttaudit.zsh completions/mqttaudit.fish`) {
			tree[folder+file] = &fstest.MapFile{Data: []byte(file)}
		}
	}
	require.NoError(t, os.CopyFS(r.from, tree))
	require.NoError(t, r.write())
	return r
}

func TestRelease(t *testing.T) {
	r := packSample(t)
	made := func(name string) string { return filepath.Join(r.to, name) }

	t.Run("deb", func(t *testing.T) {
		for _, arch := range []string{"amd64", "arm64", "armhf"} {
			file := made("mqttaudit_1.2.0-rc1+x_" + arch + ".deb")
			require.Equal(t, "Version: 1.2.0-rc1+x\nArchitecture: "+arch+"\n", output(t, "dpkg-deb", "--field", file, "Version", "Architecture"))
			list := output(t, "dpkg-deb", "--contents", file)
			require.Regexp(t, `-rwxr-xr-x root/root .* \./usr/bin/mqttaudit\n`, list)
			require.Regexp(t, `-rw-r--r-- root/root .* \./usr/share/man/man1/mqttaudit.1.gz\n`, list)
			require.Contains(t, list, " ./usr/share/mqttaudit/schemas/policy.schema.json\n")
		}
	})

	t.Run("rpm", func(t *testing.T) {
		for _, arch := range []string{"x86_64", "aarch64", "armv6hl"} {
			file := made("mqttaudit-1.2.0_rc1+x-1." + arch + ".rpm")
			list := output(t, "rpm", "--dbpath", t.TempDir(), "-qp", "--queryformat", "%{ARCH}\n[%{FILEMODES:perms} %{FILENAMES}\n]", file)
			require.Contains(t, list, arch+"\n")
			require.Contains(t, list, "-rwxr-xr-x /usr/bin/mqttaudit\n")
			require.Contains(t, list, "-rw-r--r-- /usr/lib/systemd/system/mqttaudit.service\n")
			require.NotRegexp(t, `(?m) /usr(/bin|/share|/share/doc)?$`, list, "those are the system's")
		}
	})

	t.Run("image for docker load", func(t *testing.T) {
		file := made("mqttaudit_1.2.0-rc1+x_linux_armv6.image.tar")
		manifest, err := tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(file) })
		require.NoError(t, err)
		require.ElementsMatch(t, []string{"mqttaudit:1.2.0-rc1_x", "mqttaudit:latest"}, manifest[0].RepoTags)
		image, err := tarball.ImageFromPath(file, nil)
		require.NoError(t, err)
		checkImage(t, image, "linux/arm/v6")
	})

	t.Run("OCI archive", func(t *testing.T) {
		folder := t.TempDir()
		output(t, "tar", "-xf", made("mqttaudit_1.2.0-rc1+x_linux.oci.tar"), "-C", folder)
		outer, err := layout.ImageIndexFromPath(folder)
		require.NoError(t, err)
		require.NoError(t, validate.Index(outer))
		all, err := outer.ImageIndex(manifests(t, outer)[0].Digest)
		require.NoError(t, err)
		require.Len(t, manifests(t, all), len(targets))
		for _, m := range manifests(t, all) {
			image, err := all.Image(m.Digest)
			require.NoError(t, err)
			checkImage(t, image, m.Platform.String())
		}
	})
}

func manifests(t *testing.T, index v1.ImageIndex) []v1.Descriptor {
	list, err := index.IndexManifest()
	require.NoError(t, err)
	return list.Manifests
}

func checkImage(t *testing.T, image v1.Image, platform string) {
	config, err := image.ConfigFile()
	require.NoError(t, err)
	require.Equal(t, platform, config.Platform().String())
	require.Equal(t, "65532:65532", config.Config.User)

	root := mutate.Extract(image)
	defer root.Close()
	files := map[string]entry{}
	for r := tar.NewReader(root); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		data, err := io.ReadAll(r)
		require.NoError(t, err)
		files[filepath.Join("/", header.Name)] = entry{mode: header.Mode, data: data}
	}
	require.Equal(t, entry{mode: 0o755, data: []byte(platform)}, files[config.Config.Entrypoint[0]])
	require.EqualValues(t, 0o1777, files["/tmp"].mode)
	require.EqualValues(t, 0o1777, files[config.Config.WorkingDir].mode)
	require.EqualValues(t, 0o755, files["/etc/ssl"].mode)
	require.True(t, x509.NewCertPool().AppendCertsFromPEM(files["/etc/ssl/certs/ca-certificates.crt"].data))
	_, err = time.LoadLocationFromTZData("Europe/Berlin", files["/usr/share/zoneinfo/Europe/Berlin"].data)
	require.NoError(t, err)
}
