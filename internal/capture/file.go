package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"mqttaudit/internal/input"
	"mqttaudit/internal/model"
)

// maxFrame is above the largest frame that segment offload makes.
const maxFrame = 1 << 20

const maxReorder = 5 * time.Second

// ErrNoCapture is a file that is neither pcap nor pcapng.
var ErrNoCapture = errors.New("it is not a pcap or pcapng capture; make one with `tcpdump -i any -w FILE port 1883`")

// Read analyses a file or stream until it or the context ends, and tells seen, if
// that is set, of each frame. A file that breaks off gives what came before, and a gap.
func (c *Capture) Read(ctx context.Context, f *input.File, seen func(stamp time.Time)) error {
	stop := context.AfterFunc(ctx, func() { _ = f.Close() })
	began, err := c.readFrames(f, seen)
	closed := !stop() || errors.Is(err, io.ErrClosedPipe)
	switch {
	case closed && f.Stream: // it has had its time
	case closed:
		c.cutShort("it was not read to its end")
	case !began:
		return ErrNoCapture
	case !errors.Is(err, io.EOF):
		c.cutShort(fmt.Sprintf("it is cut short or damaged (%v); this is the result up to there", err))
	}
	return nil
}

func (c *Capture) cutShort(cause string) {
	c.source.Gap(model.Gap{Code: model.SourceFailed, Affects: c.facts(), Subject: cause, Cause: cause})
}

// readFrames reports whether the file began as a capture does, and what ended it.
func (c *Capture) readFrames(f *input.File, seen func(time.Time)) (began bool, err error) {
	if err := f.Begin(); err != nil {
		return false, err
	}
	next, err := open(f)
	if err != nil {
		return false, err
	}
	decoders := map[layers.LinkType]*decoder{}
	for {
		fr, err := next()
		if err != nil {
			return true, err
		}
		if decoders[fr.link] == nil {
			decoders[fr.link] = newDecoder(fr.link)
		}
		c.frame(decoders[fr.link], fr.data, fr.info.Timestamp, f.Stream)
		if seen != nil {
			seen(fr.info.Timestamp)
		}
	}
}

type frame struct {
	data []byte
	info gopacket.CaptureInfo
	link layers.LinkType
}

func open(f *input.File) (next func() (frame, error), err error) {
	defer recoverAsError(&err)
	if magic, _ := f.Peek(4); string(magic) == "\x0A\x0D\x0D\x0A" {
		r, err := pcapgo.NewNgReader(f.Reader, pcapgo.NgReaderOptions{WantMixedLinkType: true})
		return func() (fr frame, err error) {
			defer recoverAsError(&err)
			fr.data, fr.info, err = r.ZeroCopyReadPacketData()
			if err == nil {
				fr.link, _ = fr.info.AncillaryData[0].(layers.LinkType)
			}
			return fr, err
		}, err
	}
	r, err := pcapgo.NewReader(f.Reader)
	if err != nil {
		return nil, err
	}
	r.SetSnaplen(maxFrame)
	return func() (fr frame, err error) {
		fr.data, fr.info, err = r.ZeroCopyReadPacketData()
		fr.link = r.LinkType()
		if errors.Is(err, io.EOF) && fr.info.CaptureLength > 0 {
			err = io.ErrUnexpectedEOF
		}
		return fr, err
	}, nil
}

// recoverAsError turns a panic of the pcapng reader, which trusts the file, into an error.
func recoverAsError(err *error) {
	if recover() != nil {
		*err = errors.New("a block is malformed")
	}
}

// frame analyses one frame.
func (c *Capture) frame(d *decoder, data []byte, at time.Time, live bool) {
	s, ok := d.decode(data)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done {
		return
	}
	// A clock that is set back must not freeze the capture's. Small steps are only reordering.
	at = at.Add(c.setBack)
	if c.now.Sub(at) > maxReorder {
		c.setBack += c.now.Sub(at)
		at = c.now
	}
	c.advance(at)
	if live {
		c.arrived = time.Now()
	}
	if ok {
		c.segment(s)
	} else if d.parser == nil {
		c.lost.otherLinks++
	}
}
