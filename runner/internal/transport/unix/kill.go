package unix

import (
	"context"
	"fmt"
	"strconv"
	"strings"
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
	if err := h.hunt(ctx, newFamily(s.Trail.Process, fate == transport.FateRunning)); err != nil {
		return err
	}
	_, err = h.control.call(ctx, "tp_discard "+filesOf(s))
	return err
}

// hunt signals a script's processes until none is left.
func (h *host) hunt(ctx context.Context, f *family) error {
	began := time.Now()
	warned := map[int]bool{}
	var refusal error
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		table, err := h.control.call(ctx, "tp_processes")
		if err != nil {
			return err
		}
		living := f.living(parseProcesses(&table.reply))
		if len(living) == 0 {
			return nil
		}
		if refusal != nil {
			return transport.Final(fmt.Errorf("processes %v belong to another user, and %w", living, refusal))
		}
		if time.Since(began) > killLimit {
			return transport.Final(fmt.Errorf("processes %v outlived SIGKILL", living))
		}
		signal, pids := "KILL", ""
		if time.Since(began) < killGrace {
			signal = "TERM"
		}
		// Only the first round gets TERM, so that a trap's own commands can finish.
		first := len(warned) == 0
		for _, pid := range living {
			if signal == "KILL" || first {
				warned[pid] = true
				pids += " " + strconv.Itoa(pid)
			}
		}
		if pids != "" {
			err := h.signal(ctx, "kill -s "+signal+pids)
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

// signal runs a kill command, and again as root if the script used sudo.
func (h *host) signal(ctx context.Context, command string) error {
	r, err := h.control.call(ctx, command)
	if err != nil || !strings.Contains(r.text.String(), "permitted") {
		return err
	}
	_, err = h.job(ctx, &task{body: command + " 2>/dev/null; :", sudo: true})
	return err
}
