package memory

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"
)

// killedBy plus a signal's number is the status after death by that signal.
const (
	killedBy   = 128
	terminated = killedBy + 15
)

// interpret runs a script. Commands end at a line break or at "; ", and their
// words at spaces. There is no quoting. "A || B" runs B if A fails, and "exit N" ends all.
func (s *script) interpret(ctx context.Context) (code int) {
	for line := range strings.Lines(strings.ReplaceAll(string(s.sent.Text), "; ", "\n")) {
		for alternative := range strings.SplitSeq(line, " || ") {
			words := strings.Fields(alternative)
			if len(words) == 0 {
				break
			}
			if words[0] == "exit" {
				return number(words[1])
			}
			code = s.command(ctx, words[0], words[1:])
			if code == 0 {
				break
			}
		}
		if ctx.Err() != nil {
			return terminated
		}
		if code != 0 && s.sent.Errexit {
			return code
		}
	}
	return code
}

func number(word string) int {
	n, _ := strconv.Atoi(word)
	return n
}

const pollInterval = 20 * time.Millisecond

// command runs one command, and returns its status.
func (s *script) command(ctx context.Context, name string, args []string) int {
	m, b := s.host.machine, s.host.boot
	succeeded := true
	switch name {
	case "true":
	case "false":
		succeeded = false
	case "echo":
		s.print(0, strings.Join(args, " ")+"\n")
	case "complain":
		s.print(1, strings.Join(args, " ")+"\n")
	case "printenv":
		s.print(0, s.sent.Environment[args[0]]+"\n")
	case "seq":
		for i := range number(args[0]) {
			s.print(0, strconv.Itoa(i+1)+"\n")
		}
	case "cat":
		s.print(0, m.Words(args[0])+"\n")
	case "boots":
		s.print(0, strconv.Itoa(m.Boots())+"\n")
	case "append": // FILE WORD
		succeeded = m.append(args[0], args[1]) == nil
	case "exists":
		succeeded = m.exists(args[0])
	case "holds": // FILE COUNT, which is the least number of words.
		succeeded = len(strings.Fields(m.Words(args[0]))) >= number(args[1])
	case "sleep":
		sleep(ctx, time.Duration(number(args[0]))*time.Second)
	case "await":
		for !m.exists(args[0]) && ctx.Err() == nil {
			sleep(ctx, pollInterval)
		}
	case "tick":
		for sleep(ctx, pollInterval) {
			_ = m.append(args[0], "tick")
		}
	case "reboot":
		m.requestReboot(b, 0)
	case "shutdown": // -r +MINUTES
		m.requestReboot(b, time.Duration(number(args[1]))*time.Minute)
	case "need-reboot":
		m.change(func() { b.needsReboot = true })
	case "userdel":
		m.change(func() { m.removedUsers[args[0]] = true })
	default:
		s.print(1, name+": not found\n")
		return 127
	}
	if !succeeded {
		return 1
	}
	return 0
}

func (m *Machine) exists(name string) bool {
	_, err := os.Stat(m.Path(name))
	return err == nil
}

func (m *Machine) append(name, word string) error {
	f, err := os.OpenFile(m.Path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(word + "\n")
	return errors.Join(err, f.Close())
}
