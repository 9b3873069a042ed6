package runner

import (
	"context"
	"errors"
	"fmt"

	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

const cloudInitScript = `command -v cloud-init >/dev/null 2>&1 || exit 0
cloud-init status --wait`

// cloudInitDegraded is cloud-init's status after errors that it recovered from.
const cloudInitDegraded = 2

func (s *step) wait(ctx context.Context) error {
	// The step's timeout ends the context first, and names itself.
	_, err := s.link.HostWithin(ctx, 2*s.Timeout)
	if err != nil {
		return err
	}
	if err := s.despiteShutdown(ctx, s.Timeout, func() error { return s.checkUp(ctx) }); err != nil {
		return err
	}
	if s.Wait.CloudInit {
		answer, err := s.poll(ctx, "cloud-init", cloudInitScript, func(session.Answer) bool { return true })
		switch {
		case err != nil:
			return err
		case answer.Code == cloudInitDegraded:
			s.report.Warn(`cloud-init finished with recoverable errors; "cloud-init status --long" on the host lists them.`)
		case answer.Code != 0:
			return &stepError{cause: "cloud-init failed", detail: fmt.Sprintf("cloud-init failed (%s). See /var/log/cloud-init-output.log on the host.", answer)}
		}
	}
	if s.Wait.Command != "" {
		_, err = s.poll(ctx, "the command to succeed", s.Wait.Command, func(a session.Answer) bool { return a.Code == 0 })
	}
	return err
}

// checkUp makes sure that a login kept from an earlier step still leads to a running host.
func (s *step) checkUp(ctx context.Context) error {
	status, err := s.link.Status(ctx)
	if err != nil {
		host, err := s.link.HostWithin(ctx, 2*s.Timeout)
		if err != nil {
			return err
		}
		status = host.Facts().Status
	}
	if status.Phase == transport.Stopping {
		return transport.ErrShuttingDown
	}
	return nil
}

// poll asks until an answer is good enough, through any reboot.
func (s *step) poll(ctx context.Context, what, command string, enough func(session.Answer) bool) (session.Answer, error) {
	defer s.report.Waiting("")
	waiting := "waiting for " + what
	for state := waiting; ; {
		s.link.ExpectReboot(true)
		if _, err := s.link.HostWithin(ctx, 2*s.Timeout); err != nil {
			return session.Answer{}, err
		}
		s.report.Waiting(state)
		answer, err := s.link.Probe(ctx, command)
		switch {
		case err == nil && enough(answer):
			s.link.ExpectReboot(false)
			return answer, nil
		case transport.IsFinal(err):
			return answer, err
		case err == nil && !s.SuppressOutput:
			state = waiting + ": " + answer.String()
		case err != nil && !errors.Is(err, context.Cause(ctx)):
			state = waiting + ": " + err.Error()
		}
		if err := session.Sleep(ctx, s.Wait.Interval); err != nil {
			return answer, fmt.Errorf("%w while %s", err, state)
		}
	}
}
