package runner

import (
	"cmp"
	"context"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/reboot"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/transport"
)

// reboot is provisioner "reboot".
func (s *step) reboot(ctx context.Context) error {
	x := s.Reboot
	watch := s.newWatch(x.Options)
	if entry := s.journal.entry(s.index); entry.State == record.Waiting {
		watch.Before = entry.BootBefore()
	} else {
		err := s.despiteShutdown(ctx, x.Options.Timeout, func() error {
			return s.link.Do(ctx, "The host did not answer", func(transport.Host) error { return watch.Begin(ctx) })
		})
		if err != nil {
			return err
		}
	}
	found, err := watch.Observe(ctx, reboot.Aftermath{})
	if err != nil {
		return err
	}
	if !found.Leaving && x.IfRequired {
		if required, err := s.rebootRequired(ctx); err != nil || !required {
			return err
		}
	}
	s.record(ctx, record.Waiting, watch.Before)
	switch {
	case found.Leaving:
	case x.LocalCommand != "":
		err = s.rebootFromHere(ctx, watch)
	default:
		err = watch.Request(ctx, s.afterwards())
	}
	if err != nil {
		return err
	}
	if err := s.awaitBoot(ctx, watch); err != nil {
		return unrepeatable{err}
	}
	return nil
}

func (s *step) rebootFromHere(ctx context.Context, watch *reboot.Watch) error {
	if err := watch.Check(); err != nil {
		return err
	}
	// The command may cut the power, so what earlier steps wrote must be on disk.
	if s.Connection.Platform == plan.Unix && s.link.Current() != nil {
		bounded, cancel := context.WithTimeout(ctx, s.Connection.KeepaliveTimeout)
		_, _ = s.link.Probe(bounded, "sync")
		cancel()
	}
	return s.runLocal(ctx, &plan.LocalExec{Command: s.Reboot.LocalCommand, ValidExitCodes: []int{0}})
}

func (s *step) rebootRequired(ctx context.Context) (bool, error) {
	var required bool
	err := s.link.Do(ctx, "The host did not answer", func(host transport.Host) (err error) {
		required, err = host.RebootRequired(ctx)
		return err
	})
	if err == nil && !required {
		s.report.Notice("The host does not ask for a reboot.")
	}
	return required, err
}

// afterwards is the connection that reaches the host once the step has had its effect.
func (s *step) afterwards() *plan.Connection { return cmp.Or(s.Reconnect, s.Connection) }

// redirect makes later logins use the reconnect block. The run record stays in
// the home of the user who first had it.
func (s *step) redirect(watch *reboot.Watch) {
	if s.Reconnect == nil || s.link.Conn == s.Reconnect {
		return
	}
	if s.link == s.journal.session && s.Reconnect.User != s.link.Conn.User {
		s.link.Away(watch.Options.Timeout)
		s.link.Renew()
		s.link = s.newSession(s.Reconnect)
		watch.Session = s.link
		return
	}
	s.link.Conn = s.Reconnect
	s.link.Renew()
}

func (s *step) awaitBoot(ctx context.Context, watch *reboot.Watch) error {
	s.redirect(watch)
	if err := watch.Await(ctx); err != nil {
		return err
	}
	// Any other login may have been to the old boot of this machine.
	if other := s.journal.session; other != nil && other != s.link {
		other.ExpectReboot(true)
		if other.Current() != nil {
			_, _ = other.Status(ctx)
		}
	}
	return nil
}
