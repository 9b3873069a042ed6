//go:build unix

package proctree

import (
	"crypto/rand"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// process is one row of the system's process table, which leaves out zombies.
type process struct {
	id, parent, group, session int
	// started tells a process from a later one with the same ID.
	started string
}

// A group finds and signals the processes of a tree. An ID may name a stranger
// once its process is reaped, so only the leader's is trusted, and only until then.
type group struct {
	leader *os.Process
	// id is the leader's, and session the one that it started in.
	id, session int
	signs       signs

	// mu keeps the leader from being reaped while its ID is in use.
	mu sync.Mutex
	// pinned says that the leader is not reaped yet.
	pinned bool
	// seen remembers members, which can lose their tie to the tree when a parent dies.
	seen map[int]string
}

// signs are what processes inherit, and so keep when their parent has died.
type signs struct {
	// variable is an entry of the environment that no other tree has. Its name is
	// unique too, so that a tree within this one adds its own.
	variable string
	// output is the inode of the pipe that was made for the leader's output, or 0.
	output uint64
}

func start(cmd *exec.Cmd, shareTerminal bool) (*group, error) {
	g := &group{pinned: true, seen: map[int]string{}}
	g.signs.variable = "TFPROV_TREE_" + rand.Text() + "=1"
	g.signs.output = pipeOf(cmd)
	cmd.Env = append(cmd.Environ(), g.signs.variable)
	// Without a process table, only a group of its own can be ended.
	shareTerminal = shareTerminal && hasTable()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !shareTerminal}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g.leader, g.id, g.session = cmd.Process, cmd.Process.Pid, cmd.Process.Pid
	if shareTerminal {
		self, _ := lookUp(os.Getpid())
		g.session = self.session
	}
	return g, nil
}

func pipeOf(cmd *exec.Cmd) (inode uint64) {
	file, ok := cmd.Stdout.(*os.File)
	if !ok {
		return 0
	}
	info, err := file.Stat()
	if err != nil || info.Mode().Type() != os.ModeNamedPipe {
		return 0
	}
	return info.Sys().(*syscall.Stat_t).Ino
}

// awaitLeader returns when the leader may be reaped.
func (g *group) awaitLeader() {
	awaitExit(g.id)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pinned = false
}

// hasOwnSession reports whether the leader began a session, and so a process group.
func (g *group) hasOwnSession() bool { return g.session == g.id }

// members lists the live processes of the tree. The caller holds mu.
func (g *group) members() []process {
	table := processes()
	in := map[int]bool{g.id: g.pinned}
	// A session's ID is not given out again while a process is in it.
	wholeSession := g.pinned && g.hasOwnSession()
	for _, p := range table {
		started, seen := g.seen[p.id]
		if seen && started == p.started || p.session == g.session && !wholeSession && g.signs.on(p.id) {
			in[p.id] = true
			wholeSession = wholeSession || p.session == g.id && g.hasOwnSession()
		}
	}
	for grown := true; grown; {
		grown = false
		for _, p := range table {
			if !in[p.id] && (in[p.parent] || wholeSession && p.session == g.id) {
				in[p.id], grown = true, true
			}
		}
	}
	var members []process
	for _, p := range table {
		if in[p.id] {
			g.seen[p.id] = p.started
			members = append(members, p)
		}
	}
	return members
}

// signalGroup signals the leader's process group, if that is sure to be the
// tree's. The caller holds mu.
func (g *group) signalGroup(signal syscall.Signal) (sent bool) {
	if !g.pinned || !g.hasOwnSession() {
		return false
	}
	return syscall.Kill(-g.id, signal) == nil
}

func (g *group) signal(signals ...syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	members := g.members()
	for _, signal := range signals {
		// Signalling the group also reaches what has forked since the listing.
		reachedGroup := g.signalGroup(signal)
		for _, p := range members {
			if !reachedGroup || p.group != g.id {
				p.signal(signal)
			}
		}
		if !reachedGroup && len(members) == 0 {
			_ = g.leader.Signal(signal) // There may be no table.
		}
	}
}

// signal takes hold of the process before it checks that it is still the same.
func (p process) signal(signal syscall.Signal) {
	handle, err := os.FindProcess(p.id)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, live := lookUp(p.id); live && now.started == p.started {
		_ = handle.Signal(signal)
	}
}

func (g *group) terminate() { g.signal(syscall.SIGTERM, syscall.SIGCONT) }
func (g *group) kill()      { g.signal(syscall.SIGKILL) }
func (g *group) release()   {}

func (g *group) alive() bool {
	if !hasTable() {
		return g.leader.Signal(syscall.Signal(0)) == nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.members()) > 0
}

// groupExists sends nothing, so it may ask about an ID that is no longer the tree's.
func (g *group) groupExists() bool { return syscall.Kill(-g.id, 0) == nil }

func (g *group) endGroup(grace time.Duration) {
	g.mu.Lock()
	asked := g.signalGroup(syscall.SIGTERM)
	g.mu.Unlock()
	if !asked && g.groupExists() {
		g.terminate()
	}
	for began := time.Now(); g.groupExists(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) >= grace {
			g.kill()
			return
		}
	}
}
