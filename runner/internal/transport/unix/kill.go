package unix

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"tfprov/runner/internal/transport"
)

const (
	// killGrace is how long a script has between TERM and KILL.
	killGrace = 1500 * time.Millisecond
	// killLimit is how long processes may outlive KILL, as in disk wait.
	killLimit = 15 * time.Second
)

func (h *host) Kill(ctx context.Context, s *transport.Script) error {
	parked := h.parked
	h.parked = nil
	for _, channel := range parked {
		defer channel.Close()
	}
	if h.record.locked {
		// A script that answers TERM with "exit 0" has not succeeded.
		h.control.send("tp_withdraw", nil)
	}
	fate, err := h.Inspect(ctx, s)
	for err == nil && fate == transport.FateRunning && s.Trail.Process == "" {
		fate, err = h.Inspect(ctx, s)
	}
	if err != nil || s.Trail.Process == "" || s.Trail.Boot.Differs(h.facts.Status.Boot) {
		return err
	}
	if err := h.hunt(ctx, newFamily(s.Trail.Process, fate == transport.FateRunning), userName(s.User)); err != nil {
		return err
	}
	_, err = h.control.call(ctx, "tp_discard "+filesOf(s))
	h.removeUserCopy(ctx, s)
	return err
}

// hunt signals a script's processes until none is left. User is its sudo_user, if it has one.
func (h *host) hunt(ctx context.Context, f *family, user userName) error {
	began := time.Now()
	warned := map[int]bool{}
	var refusal error
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		table, err := h.control.call(ctx, "tp_processes")
		if err != nil {
			return err
		}
		processes := parseProcesses(&table.reply)
		living := f.living(processes)
		if len(living) == 0 {
			return nil
		}
		if refusal != nil {
			return transport.Final(fmt.Errorf("processes %v belong to another user, and %w", living, refusal))
		}
		if time.Since(began) > killLimit {
			return transport.Final(fmt.Errorf("processes %v outlived SIGKILL", living))
		}
		signal := "KILL"
		var pids []int
		if time.Since(began) < killGrace {
			signal = "TERM"
		}
		// Only the first round gets TERM, so that a trap's own commands can finish.
		first := len(warned) == 0
		for _, pid := range living {
			if signal == "KILL" || first {
				warned[pid] = true
				pids = append(pids, pid)
			}
		}
		if len(pids) > 0 {
			err := h.signal(ctx, signal, pids, user, processes)
			if err != nil && !transport.IsFinal(err) {
				return err
			}
			if signal == "KILL" {
				refusal = err
			}
		}
		time.Sleep(pause)
	}
}

// signal sends a signal as the login. Processes that refuse it get it from user,
// if there is one, and then from root, whom the login may be forbidden to become.
func (h *host) signal(ctx context.Context, signal string, pids []int, user userName, table []process) error {
	r, err := h.control.call(ctx, signalCommand(signal, pids))
	if err != nil {
		return err
	}
	pids = refusers(&r.reply)
	if user != "" && len(pids) > 0 {
		said, err := h.job(ctx, &task{body: signalCommand(signal, pids), sudo: true, user: user})
		if err != nil {
			return err
		}
		pids = withoutSudo(refusers(said), table)
	}
	if len(pids) == 0 {
		return nil
	}
	_, err = h.job(ctx, &task{body: signalCommand(signal, pids), sudo: true})
	return err
}

func signalCommand(signal string, pids []int) string {
	command := signalProgram + "tp_signal " + signal
	for _, pid := range pids {
		command += " " + strconv.Itoa(pid)
	}
	return command
}

// refusers returns the processes that tp_signal was not permitted to signal.
func refusers(r *reply) (pids []int) {
	for _, part := range r.parts {
		if part.word(0) == "denied" {
			pids = append(pids, number(part.word(1)))
		}
	}
	return pids
}

// withoutSudo leaves out sudo's own processes, which end when their command does.
func withoutSudo(pids []int, table []process) []int {
	return slices.DeleteFunc(pids, func(pid int) bool {
		return slices.ContainsFunc(table, func(p process) bool { return p.pid == pid && (p.name == "sudo" || p.name == "doas") })
	})
}
