// Package memory is a [transport.Host] for testing the runner's logic. Its
// machines have no process and no network, so they work under testing/synctest,
// where a wait of minutes takes no time. Scripts are in the language of commands.go.
package memory

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport"
)

// Network is a [transport.Connector] for machines, by host name.
type Network map[string]*Machine

// Connect implements [transport.Connector].
func (n Network) Connect(_ context.Context, conn *plan.Connection, login transport.Login, greeted func()) (transport.Host, error) {
	return n[conn.Host].logIn(conn.User, login, greeted)
}

// Describe implements [transport.Connector].
func (Network) Describe(conn *plan.Connection) event.Connecting {
	return event.Connecting{Protocol: conn.Protocol, Target: event.Hop{Host: conn.Host, User: conn.User}}
}

// Options say how a machine reboots.
type Options struct {
	// Shutdown is how long the old boot lives on, and Down how long the machine is then off.
	Shutdown, Down time.Duration
	// NeverReturn leaves it off, and Ignore makes a reboot command do nothing.
	NeverReturn, Ignore bool
}

// Machine is a host. It is safe for concurrent use.
type Machine struct {
	options Options
	// disk is a folder with "work", where scripts start, and a home for each user.
	disk string
	// life ends with the test, which then waits for the workers.
	life    context.Context
	workers sync.WaitGroup

	// mu guards the machine, its boots, their logins and their scripts.
	mu sync.Mutex
	id string
	// boot is nil while the machine is off.
	boot            *boot
	boots, requests int
	removedUsers    map[string]bool
	// written gives each record's path the count of writes at its last one.
	written map[string]int
	writes  int
}

// boot is all that a reboot ends.
type boot struct {
	id       string
	life     context.Context
	end      context.CancelCauseFunc
	stopping bool
	// due is when a scheduled reboot begins.
	due         time.Time
	logins      []*host
	scripts     map[string]*script
	needsReboot bool
}

// New returns a running machine that ends with the test.
func New(tb testing.TB, options Options) *Machine {
	life, end := context.WithCancel(context.Background())
	m := &Machine{options: options, disk: tb.TempDir(), life: life, id: rand.Text(), removedUsers: map[string]bool{}, written: map[string]int{}}
	tb.Cleanup(func() {
		end()
		m.workers.Wait()
	})
	if err := os.Mkdir(m.Path("."), 0o755); err != nil {
		tb.Fatal(err)
	}
	m.powerOn()
	return m
}

// Path returns where this process finds a file that a script names.
func (m *Machine) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(m.disk, "work", name)
}

// Home returns where this process finds a user's home.
func (m *Machine) Home(user string) string { return filepath.Join(m.disk, "home", user) }

// Words returns what a file holds, with single spaces between words, or "".
func (m *Machine) Words(name string) string {
	text, _ := os.ReadFile(m.Path(name))
	return strings.Join(strings.Fields(string(text)), " ")
}

// Boots counts the boots so far.
func (m *Machine) Boots() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.boots
}

// RebootRequests counts the reboot commands so far.
func (m *Machine) RebootRequests() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests
}

// Leftovers lists the scripts that the machine still knows of.
func (m *Machine) Leftovers() (ids []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id := range m.boot.scripts {
		ids = append(ids, id)
	}
	return ids
}

// Clone gives the machine another ID, as if its disk had been copied to a new one.
func (m *Machine) Clone() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.id = rand.Text()
}

// Replace puts a blank machine in this one's place.
func (m *Machine) Replace() error {
	m.Clone()
	return errors.Join(os.RemoveAll(m.disk), os.MkdirAll(m.Path("."), 0o755))
}

// Cut resets the open links.
func (m *Machine) Cut() {
	m.eachLogin(func(h *host) {
		h.holdsLock = false
		h.lose(errors.New("connection reset"))
	})
}

// frozenLimit is how long a frozen link takes to count as dead.
const frozenLimit = time.Second

// Freeze makes the open links mute. The machine does not notice.
func (m *Machine) Freeze() {
	m.eachLogin(func(h *host) {
		h.frozen = true
		m.after(frozenLimit, func() { h.lose(errors.New("no answer")) })
	})
}

func (m *Machine) eachLogin(do func(*host)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.boot == nil {
		return
	}
	for _, h := range m.boot.logins {
		do(h)
	}
}

// after calls do with the mutex held, unless the test has ended by then.
func (m *Machine) after(d time.Duration, do func()) {
	m.workers.Go(func() {
		if sleep(m.life, d) {
			m.change(do)
		}
	})
}

func (m *Machine) change(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Reset reboots the machine at once, as its power switch would.
func (m *Machine) Reset() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.powerOff(m.boot)
}

// requestReboot is the reboot command, which takes effect after a delay.
func (m *Machine) requestReboot(b *boot, delay time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests++
	shutDown := func() {
		b.stopping = true
		m.after(m.options.Shutdown, func() { m.powerOff(b) })
	}
	switch {
	case m.options.Ignore:
	case delay == 0:
		shutDown()
	default:
		b.due = time.Now().Add(delay)
		m.after(delay, shutDown)
	}
}

func (m *Machine) powerOff(b *boot) {
	if b == nil || b != m.boot {
		return
	}
	b.end(errors.New("connection reset"))
	m.boot = nil
	if !m.options.NeverReturn {
		m.after(m.options.Down, m.powerOn)
	}
}

func (m *Machine) powerOn() {
	m.boots++
	m.boot = &boot{id: rand.Text(), scripts: map[string]*script{}}
	m.boot.life, m.boot.end = context.WithCancelCause(m.life)
}
