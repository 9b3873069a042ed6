package ssh

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/crypto/ssh"

	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/dial"
)

// output carries a command's two streams to Wait, which alone writes them.
type output struct {
	chunks chan chunk
	// open counts the streams that have not ended.
	open int
	// whole is set if a stream ended while the connection was still up.
	whole bool
}

// chunk is a piece of one stream, or its end if data is nil.
type chunk struct {
	stream  int
	data    []byte
	written chan<- struct{}
	whole   bool
}

// buffered reads what the library has received. On a dead link the library
// returns an error with each read, though there is more to come.
type buffered struct{ r io.Reader }

func (b buffered) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	if n > 0 {
		return n, nil
	}
	return 0, err
}

func (c *channel) pump(stream int, r io.Reader) {
	written := make(chan struct{}, 1)
	offer := func(next chunk) error {
		select {
		case c.output.chunks <- next:
		case <-c.closed:
			return errChannelClosed
		case <-c.link.gone:
			return errLinkClosed
		}
		select {
		case <-written:
			return nil
		case <-c.link.gone:
			return errLinkClosed
		}
	}
	if dial.Pump(buffered{r}, func(p []byte) error { return offer(chunk{stream: stream, data: p, written: written}) }) == nil {
		_ = offer(chunk{stream: stream, written: written, whole: !c.link.wire.dropped.Load()})
	}
}

func (c *channel) Wait(ctx context.Context, stdout, stderr io.Writer) transport.Outcome {
	if !c.started.Load() {
		return transport.NeverStarted{Err: errNotStarted}
	}
	if c.output.chunks == nil {
		c.output.chunks, c.output.open = make(chan chunk), 2
		c.link.spawn(func() { c.pump(0, c.raw) })
		c.link.spawn(func() { c.pump(1, c.raw.Stderr()) })
	}
	writers := [2]io.Writer{stdout, stderr}
	if stderr == nil {
		writers[1] = stdout
	}
	replied, exited, ended := c.replied, c.exited, c.ended
	// The end of a session is not awaited once its status and output are in.
	for c.output.open > 0 || replied != nil || ended != nil && (exited != nil || !c.output.whole) {
		select {
		case next := <-c.output.chunks:
			if err := c.take(next, writers[next.stream]); err != nil {
				return c.lost(err)
			}
		case <-replied:
			if replied = nil; c.refused {
				return transport.NeverStarted{Err: errRefused}
			}
		case <-exited:
			exited = nil
		case <-ended:
			ended = nil
		case <-ctx.Done():
			return c.lost(context.Cause(ctx))
		case <-c.closed:
			return c.lost(errChannelClosed)
		case <-c.link.gone:
			return c.lost(context.Cause(c.link.wire.life))
		}
	}
	// A status can overtake output, and a success with its output cut short
	// would pass for a whole download or capture.
	if isClosed(c.exited) && (c.output.whole || !c.cut) {
		return c.status
	}
	return c.lost(cmp.Or(c.link.wire.err(), errNoStatus))
}

func (c *channel) take(next chunk, w io.Writer) error {
	defer func() { next.written <- struct{}{} }()
	if next.data == nil {
		c.output.open--
		c.output.whole = c.output.whole || next.whole
		return nil
	}
	if w == nil {
		return nil
	}
	_, err := w.Write(next.data)
	return err
}

func (c *channel) lost(err error) transport.Outcome {
	replied := isClosed(c.replied)
	if replied && c.refused {
		return transport.NeverStarted{Err: errRefused}
	}
	return transport.Lost{Err: err, Started: replied && c.accepted || isClosed(c.exited)}
}

// signalNumbers are those of RFC 4254's signals, with Linux's for the two that vary.
var signalNumbers = map[string]int{
	"HUP": 1, "INT": 2, "QUIT": 3, "ILL": 4, "ABRT": 6, "FPE": 8, "KILL": 9,
	"USR1": 10, "SEGV": 11, "USR2": 12, "PIPE": 13, "ALRM": 14, "TERM": 15,
}

// parseExit reads an exit-status or exit-signal request.
func parseExit(kind string, payload []byte) (transport.Exited, bool) {
	switch kind {
	case "exit-status":
		var status struct{ Code uint32 }
		err := ssh.Unmarshal(payload, &status)
		// Windows has negative codes.
		return transport.Exited{Code: int(int32(status.Code))}, err == nil
	case "exit-signal":
		var signal struct {
			Name string
			Rest []byte `ssh:"rest"`
		}
		err := ssh.Unmarshal(payload, &signal)
		// A signal with no known number gives 255, as the ssh command does.
		return transport.Exited{Code: 128 + cmp.Or(signalNumbers[signal.Name], 127), Signal: dial.OneLine(signal.Name)}, err == nil
	default:
		return transport.Exited{}, false
	}
}
