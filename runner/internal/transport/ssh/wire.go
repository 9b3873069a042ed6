package ssh

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"tfprov/runner/internal/transport/dial"
)

const (
	// backlog is how much may wait to be written before writers block.
	backlog = 256 << 10
	// A connection that has delivered bulkRead bytes at once reads up to readAhead
	// from then on. The library would make two system calls for each packet.
	bulkRead, readAhead = 16 << 10, 256 << 10
	// settling is how long packets that came before the end of the connection
	// have to reach their channels. See [wire.dropped].
	settling = 50 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// wire is the connection under one SSH login. It notes signs of life, gathers
// packets into large writes, and remembers why it ended.
type wire struct {
	net.Conn
	// life ends when the connection does, with the reason as its cause.
	life context.Context
	end  context.CancelCauseFunc

	born  time.Time
	heard atomic.Int64
	// loggedIn is set once there can be channels.
	loggedIn atomic.Bool
	// inSession is set once a command has started.
	inSession atomic.Bool
	// closing is set once the library has given up.
	closing atomic.Bool
	// dropped is set before the library hears of the connection's end. The
	// library ends a channel in the same way whether the server closed it or
	// the connection broke, and this tells the two apart.
	dropped  atomic.Bool
	greeting greeting
	// socket is set if the connection can be told to acknowledge at once.
	socket syscall.RawConn
	// ahead is nil until there is bulk to read, so that idle connections stay small.
	ahead *bufio.Reader

	mu       sync.Mutex
	drained  sync.Cond
	queue    *bytes.Buffer
	flushing bool
	writeErr error
}

func newWire(conn net.Conn, greeted func()) *wire {
	w := &wire{Conn: conn, born: time.Now(), greeting: greeting{done: greeted}}
	w.life, w.end = context.WithCancelCause(context.Background())
	w.drained.L = &w.mu
	if tcp, ok := conn.(*net.TCPConn); ok {
		w.socket, _ = tcp.SyscallConn()
	}
	return w
}

// fail ends the connection, which unblocks every call. The first reason stays.
func (w *wire) fail(reason error) {
	w.end(reason)
	_ = w.Conn.Close()
}

// Close is for the library, which calls it when it gives up. The reason comes
// later, from whoever gets the library's error.
func (w *wire) Close() error {
	w.closing.Store(true)
	return w.Conn.Close()
}

// err returns why the connection is of no further use, or nil.
func (w *wire) err() error {
	if err := context.Cause(w.life); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.writeErr
}

func (w *wire) silence() time.Duration { return time.Since(w.born) - time.Duration(w.heard.Load()) }

func (w *wire) receive(p []byte) (int, error) {
	if w.ahead != nil {
		return w.ahead.Read(p)
	}
	n, err := w.Conn.Read(p)
	if n >= bulkRead {
		w.ahead = bufio.NewReaderSize(w.Conn, readAhead)
	}
	return n, err
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.receive(p)
	if n > 0 {
		w.heard.Store(int64(time.Since(w.born)))
		w.greeting.scan(p[:n])
		if w.socket != nil && !w.inSession.Load() {
			acknowledge(w.socket)
		}
		return n, nil
	}
	if err == nil {
		return 0, nil
	}
	if w.life.Err() == nil && !w.closing.Load() {
		w.end(dial.Plain(err))
		if w.loggedIn.Load() {
			time.Sleep(settling)
		}
	}
	w.dropped.Store(true)
	return 0, err
}

// Write queues p. It reports no failure, since the library would then stop
// reading, and the server's last words are often the explanation. A broken
// connection shows itself to Read.
func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.queue != nil && w.queue.Len() >= backlog {
		w.drained.Wait()
	}
	if w.writeErr != nil {
		return len(p), nil
	}
	if w.queue == nil {
		w.queue = buffers.Get().(*bytes.Buffer)
	}
	w.queue.Write(p)
	if !w.flushing {
		w.flushing = true
		go w.flush()
	}
	return len(p), nil
}

func (w *wire) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.queue != nil {
		batch := w.queue
		w.queue = nil
		w.drained.Broadcast()
		w.mu.Unlock()
		_, err := w.Conn.Write(batch.Bytes())
		batch.Reset()
		buffers.Put(batch)
		w.mu.Lock()
		if err != nil && w.writeErr == nil {
			w.writeErr = dial.Plain(err)
		}
	}
	w.flushing = false
}

// greeting watches for the server's version line.
type greeting struct {
	done func()
	seen atomic.Bool
	// text is what has come so far. It stops changing once the line is seen.
	text []byte
	line int
}

func (g *greeting) scan(p []byte) {
	if g.seen.Load() {
		return
	}
	for _, c := range p {
		g.text = append(g.text, c)
		if c != '\n' {
			continue
		}
		if bytes.HasPrefix(g.text[g.line:], []byte("SSH-")) {
			g.seen.Store(true)
			g.done()
			return
		}
		g.line = len(g.text)
	}
}
