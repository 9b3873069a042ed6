package unix

import (
	"context"
	"errors"
	"sync"
	"time"

	"tfprov/runner/internal/transport"
)

// channels hands out a channel for each step. It opens the next one while a
// step runs, which saves that step's successor a round trip.
type channels struct {
	life    context.Context
	dial    transport.Dial
	first   transport.Link
	openers sync.WaitGroup

	mu sync.Mutex
	// extra is a second login, made if the first has no session to spare.
	extra transport.Link
	// spares is nil once the server has refused a session.
	spares map[bool]chan opened
}

type opened struct {
	channel transport.Channel
	err     error
}

func newChannels(life context.Context, link transport.Link, dial transport.Dial) *channels {
	return &channels{life: life, dial: dial, first: link, spares: map[bool]chan opened{}}
}

func (c *channels) prefetch(terminal bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.spares == nil {
		return
	}
	spare := make(chan opened, 1)
	c.spares[terminal] = spare
	c.openers.Go(func() {
		channel, err := c.first.Open(c.life, terminal)
		spare <- opened{channel, err}
	})
}

func (c *channels) take(ctx context.Context, terminal bool) (transport.Channel, error) {
	c.mu.Lock()
	spare := c.spares[terminal]
	c.mu.Unlock()
	if spare != nil {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case o := <-spare:
			if !errors.Is(o.err, transport.ErrNoChannel) {
				c.prefetch(terminal)
				return o.channel, o.err
			}
			close(spare)
			c.dropSpares()
		}
	}
	return c.open(ctx, terminal)
}

func (c *channels) dropSpares() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, spare := range c.spares {
		c.openers.Go(func() {
			if o := <-spare; o.channel != nil {
				o.channel.Close()
			}
		})
	}
	c.spares = nil
}

// open copes with a server that is short of sessions. The last step's session
// may need a moment to end; failing that, steps get a login of their own.
func (c *channels) open(ctx context.Context, terminal bool) (transport.Channel, error) {
	c.mu.Lock()
	link := c.first
	if c.extra != nil {
		link = c.extra
	}
	c.mu.Unlock()
	for pause := 10 * time.Millisecond; pause < 100*time.Millisecond; pause *= 3 {
		channel, err := link.Open(ctx, terminal)
		if !errors.Is(err, transport.ErrNoChannel) {
			return channel, err
		}
		time.Sleep(pause)
	}
	link, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	c.replaceExtra(link)
	return link.Open(ctx, terminal)
}

func (c *channels) replaceExtra(link transport.Link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.extra != nil {
		c.extra.Close()
	}
	c.extra = link
	if link != nil && c.life.Err() != nil {
		link.Close()
	}
}

// close ends both logins. The life context must have ended.
func (c *channels) close() {
	c.mu.Lock()
	c.spares = nil
	c.mu.Unlock()
	c.first.Close()
	c.replaceExtra(nil)
	c.openers.Wait()
}
