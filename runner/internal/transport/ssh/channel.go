package ssh

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/dial"
)

var (
	errChannelClosed = errors.New("the session was given up")
	errSessionEnded  = errors.New("the server ended the session")
	errNoStatus      = errors.New("the session ended without an exit status")
	errRefused       = errors.New("the server refused to run the command")
	errNotStarted    = errors.New("no command was started")
	errNoInput       = errors.New("the command takes no more input")
)

// channel is a session. The library's calls cannot be interrupted, so they run
// in goroutines of the link, and the methods here only wait for those.
type channel struct {
	link *link
	raw  ssh.Channel

	started atomic.Bool
	// replied is closed when the exec has been answered, or never will be.
	replied           chan struct{}
	accepted, refused bool
	// exited is closed when there is a status.
	exited chan struct{}
	status transport.Exited
	// ended is closed when the session is over, and cut is then set if it
	// ended with the connection.
	ended chan struct{}
	cut   bool

	closeOnce sync.Once
	closed    chan struct{}

	// input is held while standard input is being written.
	input  sync.Mutex
	output output
}

func newChannel(l *link, o opened) *channel {
	c := &channel{
		link: l, raw: o.channel,
		replied: make(chan struct{}), exited: make(chan struct{}), ended: make(chan struct{}), closed: make(chan struct{}),
	}
	l.spawn(func() { c.serve(o.requests) })
	return c
}

func (c *channel) serve(requests <-chan *ssh.Request) {
	for request := range requests {
		if status, ok := parseExit(request.Type, request.Payload); ok && !isClosed(c.exited) {
			c.status = status
			close(c.exited)
		}
		_ = request.Reply(false, nil)
	}
	c.cut = c.link.wire.dropped.Load()
	c.link.freed.Store(true)
	close(c.ended)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (c *channel) Close() {
	c.closeOnce.Do(func() {
		close(c.closed)
		if isClosed(c.ended) {
			return
		}
		c.link.unsent.Add(1)
		c.link.spawn(func() {
			_ = c.raw.Close()
			c.link.freed.Store(true)
			c.link.unsent.Add(-1)
		})
	})
}

// obstacle returns why nothing more can be sent, or nil.
func (c *channel) obstacle(ctx context.Context) error {
	if isClosed(c.closed) {
		return errChannelClosed
	}
	return cmp.Or(context.Cause(ctx), c.link.wire.err())
}

func (c *channel) Start(ctx context.Context, command string) error {
	if err := c.obstacle(ctx); err != nil {
		return err
	}
	if isClosed(c.ended) {
		return errSessionEnded
	}
	if c.started.Swap(true) {
		return errors.New("the session already has a command")
	}
	c.link.spawn(func() {
		defer close(c.replied)
		ok, err := c.raw.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{command}))
		c.accepted, c.refused = ok, !ok && err == nil
		c.link.wire.inSession.Store(true)
		if c.refused {
			_ = c.raw.Close()
		}
	})
	return nil
}

// await waits for event, unless something ends the call first.
func (c *channel) await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
	case <-c.closed:
	case <-c.link.wire.life.Done():
	}
	if isClosed(event) {
		return nil
	}
	return c.obstacle(ctx)
}

func (c *channel) Send(ctx context.Context, r io.Reader, last bool) error {
	if !c.started.Load() {
		return errNotStarted
	}
	// Input must follow the exec. Waiting for the reply costs nothing with
	// OpenSSH, which grants no room for input before it.
	if err := cmp.Or(c.await(ctx, c.replied), c.obstacle(ctx)); err != nil {
		return err
	}
	if c.refused {
		return errRefused
	}
	source := &recallable{r: r, free: make(chan struct{}, 1)}
	source.free <- struct{}{}
	done := make(chan struct{})
	var result error
	// The link does not wait for this goroutine, which r may hold for any time.
	go func() {
		defer close(done)
		c.input.Lock()
		defer c.input.Unlock()
		result = c.feed(source, last)
	}()
	if err := c.await(ctx, done); err != nil {
		source.recall()
		return err
	}
	return result
}

func (c *channel) feed(r io.Reader, last bool) error {
	err := dial.Pump(r, func(p []byte) error {
		if _, err := c.raw.Write(p); err != nil {
			return cmp.Or(c.obstacle(context.Background()), errNoInput)
		}
		return nil
	})
	if err == nil && last {
		// This fails only if the command has ended, and Wait reports that.
		_ = c.raw.CloseWrite()
	}
	return err
}

// recallable is a reader that its owner can take back from a goroutine.
type recallable struct {
	r        io.Reader
	free     chan struct{}
	recalled atomic.Bool
}

func (r *recallable) Read(p []byte) (int, error) {
	<-r.free
	defer func() { r.free <- struct{}{} }()
	if r.recalled.Load() {
		return 0, errChannelClosed
	}
	n, err := r.r.Read(p)
	if r.recalled.Load() {
		return 0, errChannelClosed
	}
	return n, err
}

// recall bars further reads, and gives one in progress a moment to finish.
func (r *recallable) recall() {
	r.recalled.Store(true)
	select {
	case <-r.free:
		r.free <- struct{}{}
	case <-time.After(100 * time.Millisecond):
	}
}
