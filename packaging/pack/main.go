// Command pack makes the Debian packages, the RPMs and the container images of a release.
// packaging/release runs it, once it has built the folders that the archives are made of.
package main

import (
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"time"
)

const summary = "audits the subscriptions on a running MQTT broker"

// target is a kind of Linux machine, by each of its names.
type target struct {
	folder   string // ends the archive's name
	nfpm     string
	platform string // as OCI writes it
}

var targets = []target{
	{"linux_amd64", "amd64", "linux/amd64"},
	{"linux_arm64", "arm64", "linux/arm64"},
	{"linux_armv6", "arm6", "linux/arm/v6"},
}

type release struct {
	version string
	date    time.Time
	// from has a folder for each target, and to gets what is made.
	from, to string
	// zones is Go's zoneinfo.zip.
	zones string
}

func main() {
	log.SetFlags(0)
	r := release{date: time.Now().UTC().Truncate(time.Second)}
	flag.StringVar(&r.version, "version", "", "the release, such as 1.2.0")
	flag.StringVar(&r.from, "from", "", "the folder that holds mqttaudit_VERSION_linux_amd64 and the others")
	flag.StringVar(&r.to, "to", "", "the folder to write to")
	flag.StringVar(&r.zones, "zones", "", "the path of Go's lib/time/zoneinfo.zip")
	flag.Parse()
	if r.version == "" || r.from == "" || r.to == "" || r.zones == "" {
		log.Fatal("pack: run packaging/release, which gives -version, -from, -to and -zones")
	}
	if err := r.write(); err != nil {
		log.Fatal("pack: ", err)
	}
}

func (r release) write() error {
	for _, t := range targets {
		for _, f := range formats {
			if err := r.writePackage(t, f); err != nil {
				return fmt.Errorf("the %s for %s: %w", f.name, t.platform, err)
			}
		}
	}
	return r.writeImages()
}

// name starts the name of a file or a folder of the release.
func (r release) name(suffix string) string { return "mqttaudit_" + r.version + "_" + suffix }

// built is the path of a file in a target's folder.
func (r release) built(t target, file string) string {
	return filepath.Join(r.from, r.name(t.folder), file)
}
