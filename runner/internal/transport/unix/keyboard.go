package unix

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"tfprov/runner/internal/transport"
)

const (
	endOfFile = "\x04"
	// A silent script is looked at after firstLook, and then ever more rarely.
	firstLook, rarestLook = time.Second, 30 * time.Second
	// keysBeforeWarning is how many keys a program may ignore before it is named.
	keysBeforeWarning = 2
)

// keyboard answers programs that wait on a script's terminal. A plain read there
// gets end-of-file by itself, but a shell, a pager or a menu sets modes of its own.
type keyboard struct {
	control *control
	channel transport.Channel
	warn    func(string)
	// writes grows while the script prints.
	writes *atomic.Int64
	// script names the script's first process.
	script string
}

func (k *keyboard) press(ctx context.Context, key string) {
	_ = k.channel.Send(ctx, strings.NewReader(key), false)
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// repeatEOF presses Ctrl-D again and again, since each ends only one read.
func (k *keyboard) repeatEOF(ctx context.Context) {
	for sleep(ctx, 500*time.Millisecond) {
		k.press(ctx, endOfFile)
	}
}

// attend looks for a waiting program whenever the script falls silent.
func (k *keyboard) attend(ctx context.Context) {
	pressed := map[int]int{}
	var seen int64
	var silence, nextLook time.Duration
	for sleep(ctx, firstLook) {
		if writes := k.writes.Load(); writes != seen {
			seen, silence, nextLook = writes, 0, 0
			continue
		}
		silence += firstLook
		if silence < nextLook {
			continue
		}
		nextLook = silence + min(silence, rarestLook)
		for _, p := range k.waiting(ctx) {
			k.answer(ctx, p, pressed[p.pid])
			pressed[p.pid]++
		}
	}
}

func (k *keyboard) answer(ctx context.Context, p process, pressed int) {
	switch {
	case pressed == keysBeforeWarning:
		k.warn(fmt.Sprintf("%q seems to be waiting for a key on the terminal, where nobody can press one. Set pty = false to run the script without a terminal.", p.name))
	case pagers.MatchString(p.name):
		k.warn(fmt.Sprintf("The pager %q was waiting for a key, so tfprov has quit it and its output may be cut short. Set pty = false to get it whole.", p.name))
		k.press(ctx, "q")
	default:
		k.press(ctx, endOfFile)
	}
}

// waiting returns the script's processes that wait for a key, as far as that can be told.
func (k *keyboard) waiting(ctx context.Context) []process {
	r, err := k.control.call(ctx, "tp_processes")
	if err != nil {
		return nil
	}
	table := parseProcesses(&r.reply)
	living := newFamily(k.script, false).living(table)
	idle := idleInFront(slices.DeleteFunc(table, func(p process) bool { return !slices.Contains(living, p.pid) }))
	if len(idle) == 0 {
		return nil
	}
	var commands strings.Builder
	inGroup := map[int]int{}
	for _, p := range idle {
		fmt.Fprintf(&commands, "tp_idle %d %s\n", p.pid, terminalPath(p.terminal))
		inGroup[p.group]++
	}
	r, err = k.control.call(ctx, commands.String())
	if err != nil || len(r.parts) != len(idle) {
		return nil
	}
	var waiting []process
	for i, p := range idle {
		// The modes do not say which member of a pipeline has set them, but a pager does.
		suspect := inGroup[p.group] == 1 || pagers.MatchString(p.name) || fullScreen.MatchString(p.name)
		if suspect && !otherWait.MatchString(r.parts[i].word(1)) && waitsForKey(p, string(r.parts[i].data)) {
			waiting = append(waiting, p)
		}
	}
	return waiting
}

// idleInFront returns the processes that sleep, have no child and may read their
// terminal. One that sudo or its like relays to another terminal is left out.
func idleInFront(family []process) []process {
	byPID, parents, relayed := map[int]process{}, map[int]bool{}, map[int]bool{}
	for _, p := range family {
		byPID[p.pid], parents[p.parent] = p, true
	}
	for _, p := range family {
		if outer := byPID[p.parent].terminal; p.terminal != 0 && p.terminal != outer {
			relayed[outer] = true
		}
	}
	return slices.DeleteFunc(family, func(p process) bool {
		return !p.asleep || parents[p.pid] || p.terminal == 0 || relayed[p.terminal] || p.group != p.foreground
	})
}

// terminalPath decodes Linux's device number of a pseudo-terminal.
func terminalPath(device int) string {
	const firstMajor = 136
	major, minor := device>>8&0xfff, device&0xff|device>>12&^0xff
	return fmt.Sprintf("/dev/pts/%d", (major-firstMajor)<<8+minor)
}

var (
	pagers     = regexp.MustCompile(`^(less|more|most|pager)$`)
	shells     = regexp.MustCompile(`^(a|ba|da|k|mk|z|t?c|fi)?sh(93)?$`)
	fullScreen = regexp.MustCompile(`^(whiptail|dialog|vi|vim(\..*)?|nano|editor|h?top)$`)
	// otherWait matches the places in Linux where a process sleeps for something else than a terminal.
	otherWait = regexp.MustCompile(`pipe|nanosleep|sigsuspend|pause`)
	// Without line editing, a read waits unless its minimum is no byte at all.
	noLineEditing, noMinimum = regexp.MustCompile(`(^|\s)-icanon\b`), regexp.MustCompile(`\bmin = 0;`)
)

// waitsForKey judges an idle process by its terminal's modes, which are empty if they are root's secret.
func waitsForKey(p process, modes string) bool {
	isShell := shells.MatchString(p.name)
	switch {
	case modes == "":
		return isShell && p.group == p.pid || pagers.MatchString(p.name) || fullScreen.MatchString(p.name)
	case noLineEditing.MatchString(modes):
		return !noMinimum.MatchString(modes)
	default:
		return isShell
	}
}
