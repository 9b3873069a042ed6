//go:build unix

package proctree

import (
	"os/exec"
	"syscall"
	"time"
)

// process is one row of the system's process table, which leaves out zombies.
type process struct {
	id, parent, session int
	// started tells a process from a later one with the same ID.
	started string
}

type group struct {
	leader int
	// seen remembers members, which can lose their tie to the tree when a parent dies.
	seen map[int]string
}

func start(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return group{}, err
	}
	return group{leader: cmd.Process.Pid, seen: map[int]string{}}, nil
}

// members lists the live processes of the session and all their descendants.
// Without a process table, it names the process group by its negative ID.
func (g group) members() []int {
	table := processes()
	if len(table) == 0 {
		if syscall.Kill(-g.leader, 0) != nil {
			return nil
		}
		return []int{-g.leader}
	}
	var ids []int
	in := map[int]bool{}
	for grown := true; grown; {
		grown = false
		for _, p := range table {
			if started, seen := g.seen[p.id]; !in[p.id] && (p.session == g.leader || in[p.parent] || seen && started == p.started) {
				in[p.id], g.seen[p.id], grown = true, p.started, true
				ids = append(ids, p.id)
			}
		}
	}
	return ids
}

func (g group) signal(signals ...syscall.Signal) {
	members := g.members()
	if len(members) == 0 {
		return
	}
	for _, signal := range signals {
		// Signalling the group also reaches what has forked since the listing.
		_ = syscall.Kill(-g.leader, signal)
		for _, id := range members {
			if pgid, err := syscall.Getpgid(id); err == nil && pgid != g.leader {
				_ = syscall.Kill(id, signal)
			}
		}
	}
}

func (g group) terminate()  { g.signal(syscall.SIGTERM, syscall.SIGCONT) }
func (g group) kill()       { g.signal(syscall.SIGKILL) }
func (g group) alive() bool { return len(g.members()) > 0 }
func (g group) release()    {}

func (g group) endGroup(grace time.Duration) {
	err := syscall.Kill(-g.leader, syscall.SIGTERM)
	for began := time.Now(); err == nil && time.Since(began) < grace; err = syscall.Kill(-g.leader, 0) {
		time.Sleep(2 * time.Millisecond)
	}
	if err == nil {
		_ = syscall.Kill(-g.leader, syscall.SIGKILL)
	}
}
