//go:build unix

package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tfprov/fixtures/machine"
	"tfprov/fixtures/realhost"
	"tfprov/fixtures/sshhost"
	"tfprov/fixtures/tier"
	"tfprov/runner/event"
)

func TestTerminal(t *testing.T) {
	eachHost(t, "ops", func(t *testing.T, host machine.Host) {
		const probe = `if [ -t 0 ] && [ -t 1 ]; then echo terminal; else echo none; fi; read a || echo eof; read b || echo eof again`
		provision(t, host, remote(probe+"; stty size; read c </dev/tty || echo eof on tty"), remote(probe, "pty = false")).
			wantOK("terminal", "eof", "eof again", "50 200", "eof on tty", "none", "eof", "eof again")
	})
}

func TestSilentStepShowsItsUnfinishedLine(t *testing.T) {
	t.Parallel()
	host := sshhost.New(t, sshhost.Options{})
	job{
		config: connection(host, host) + remote(`printf 'Continue? '; until [ -e seen ]; do sleep 0.1; done`),
		on:     onLine("Continue?", func(func()) { _ = host.WriteFile("seen", "") }),
	}.run(t).wantOK("Continue?")
}

func TestBackgroundJobsOutliveTheStep(t *testing.T) {
	eachHost(t, "ops", func(t *testing.T, host machine.Host) {
		var steps []string
		for i, argument := range []string{"", "pty = false", "sudo = true", `capture = "x"`, "resumable = true"} {
			script := fmt.Sprintf(`(until [ -e go ]; do sleep 0.05; done; echo noise; sleep 0.1; echo noise; touch done%d) & echo started >&2`, i)
			steps = append(steps, remote(script, argument))
		}
		provision(t, host, steps...).wantOK("started", "started", "started", "started", "started")
		exec(t, host, "touch go")
		eventually(t, "all jobs finish", func() bool { return exec(t, host, "ls | grep -c done; true") == "5" })
	})
}

func TestResumableScriptTakesInterrupts(t *testing.T) {
	t.Parallel()
	provision(t, realhost.New(t, realhost.Options{}), remote(`trap 'echo caught' INT; kill -INT $$`, "resumable = true")).wantOK("caught")
}

func TestScriptForms(t *testing.T) {
	eachHost(t, "ops", func(t *testing.T, host machine.Host) {
		crlf := filepath.Join(t.TempDir(), "crlf.sh")
		writeFile(t, crlf, "\xef\xbb\xbf#!/bin/sh\r\necho clean\r\n")
		provision(t, host,
			block("remote-exec", "script = "+hclString(crlf)),
			block("remote-exec", `inline = ["", null, "echo kept"]`),
			block("remote-exec", `inline = []`),
			remote(`a=(x y); echo ${a[1]}`, `interpreter = ["bash", "-c"]`),
			remote(`print "perl\n"`, `interpreter = ["perl", "-e"]`),
			remote(`ls -ln "$0" | cut -c1-10; [ "${0%/*}" = "${TMPDIR:-/tmp}" ] && umask`),
			remote("exit 4", "valid_exit_codes = [4]"),
			remote("echo never", "enabled = false"),
			remote(`echo "${0#$HOME/}" | tr -d 0-9`, "connection {\nscript_path = \"~/it's here/s_%RAND%.sh\"\n}"),
		).wantOK("clean", "kept", "y", "perl", "-rwx------", "0022", "it's here/s_.sh")
		wantExec(t, host, `ls -A "it's here"`, "")
		provision(t, host, remote("echo a\nfalse\necho b", "errexit = true")).wantFailure("exit status 1").wantLines("a")
		provision(t, host, remote("true", "valid_exit_codes = [4]")).wantFailure("exit status 0")
		wantClean(t, host)
	})
}

func TestHabitsOfRealScripts(t *testing.T) {
	eachHost(t, "ops", func(t *testing.T, host machine.Host) {
		const killGroup = `trap 'trap "" TERM; kill 0' EXIT; sleep 600 & echo group`
		provision(t, host,
			remote("bash -ic '/bin/echo a' 2>&1 | tail -1; bash -ic '/bin/true' 2>/dev/null; bash -ic '/bin/true' 2>/dev/null; echo b"),
			remote(killGroup), remote(killGroup, "pty = false"),
			remote("#!/bin/bash\nexec > >(tee log)\necho logged"),
		).wantOK("a", "b", "group", "group", "logged")
	})
}

func TestPowerShellOnUnix(t *testing.T) {
	t.Parallel()
	pwsh := "interpreter = [" + hclString(tier.Program(t, "pwsh", "pwsh")) + `, "-Command"]`
	host := sshhost.New(t, sshhost.Options{})
	provision(t, host, remote("'é'; sh -c 'exit 5'", pwsh, "pty = false")).wantFailure("exit status 5").wantLines("é")
	provision(t, host, remote("Write-Error bad; exit 0", pwsh, "pty = false")).wantFailure("exit status 1")
}

func TestSecretsStayOffCommandLines(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{User: "ops", Password: "sudo-hunter2", Sudo: machine.SudoPassword})
	const look = "# script-hunter2\ncat /proc/[0-9]*/cmdline | tr '\\0' '\\n' | grep -ac 'hunter[2]'; grep -rl 'sudo-hunter[2]' /tmp; echo ${#TOKEN}"
	config := connection(host, host, `sudo_password = "sudo-hunter2"`) + remote(look, "sudo = true", `environment = { TOKEN = "env-hunter2" }`)
	job{config: config}.run(t).wantOK("0", "11")
}

func TestTimeoutEndsEveryProcess(t *testing.T) {
	eachHost(t, "ops", func(t *testing.T, host machine.Host) {
		// Each try checks that the last one is gone, children that ignore TERM included.
		const script = `[ ! -e pid ] || ! grep -qs '^State:.[^Z]' /proc/$(cat pid)/status || echo overlap
echo try; sh -c 'trap "" HUP TERM; echo $$ >pid; while :; do sleep 0.1; done' & wait`
		for _, argument := range []string{"", "pty = false", "sudo = true", "resumable = true"} {
			provision(t, host, remote("rm -f pid"), remote(script, argument, `timeout = "3s"`, "max_retries = 1", `retry_delay = "1ms"`)).
				wantFailure("timed out", "after 3s", "was stopped").wantLines("try", "try")
			wantExec(t, host, `grep -s '^State:.[^Z]' /proc/$(cat pid)/status; true`, "")
		}
		wantClean(t, host)
	})
}

func TestInterruptStopsTheScript(t *testing.T) {
	eachHost(t, "ops", func(t *testing.T, host machine.Host) {
		steps := remote(`trap 'touch trapped; exit 0' TERM; sleep 600 & echo $! >pid; echo ready; wait`, "on_failure = continue") + remote("touch never")
		j := job{config: connection(host, host) + steps, on: onLine("ready", func(interrupt func()) { interrupt() })}
		if r := j.run(t).wantFailure("interrupted"); !r.summary.Interrupted {
			t.Error("the summary does not say interrupted")
		}
		wantExec(t, host, `grep -s '^State:.[^Z]' /proc/$(cat pid)/status; ls`, "pid\ntrapped")
		wantClean(t, host)
		// The trap's "exit 0" is no success.
		j.options.Resume = true
		j.run(t).wantLines("ready")
	})
}

func TestSudo(t *testing.T) {
	t.Parallel()
	for _, sudo := range []machine.Sudo{machine.SudoNoPassword, machine.SudoPassword, machine.SudoRequireTTY, machine.Doas} {
		t.Run(sudo.String(), func(t *testing.T) {
			t.Parallel()
			options := realhost.Options{User: "ops", Password: "it's $ecret", Sudo: sudo}
			if sudo == machine.Doas {
				options.Setup = "rm -f /usr/bin/sudo"
			}
			host := realhost.New(t, options)
			dir, big := t.TempDir(), strings.Repeat("line\r\n\x00\x03\x04\xff", 20000)
			writeFile(t, dir+"/big", big)
			const who = `echo "$(id -un) $V"; read a || echo eof >&2`
			env := `environment = { V = "v" }`
			job{config: connection(host, host, `sudo_password = "it's $ecret"`) +
				remote(who, "sudo = true", env) + remote(who, "sudo = true", env, "pty = false") + remote(who, "sudo = true", env, "resumable = true") +
				remote(who, "sudo = true", env, `capture = "who"`) + block("remote-exec", `inline = ["echo ${captured.who}"]`) +
				upload(dir+"/big", "/root/private/big", "sudo = true", `permissions = "0640"`, `owner = "daemon"`, `group = "adm"`) +
				upload("/root/private/big", dir+"/back", "sudo = true", `direction = "download"`),
			}.run(t).wantOK("root v", "eof", "root v", "eof", "root v", "eof", "eof", "root v").wantNoWarning()
			wantExec(t, host, "stat -c '%a %U %G' /root/private/big", "640 daemon adm")
			if back, _ := os.ReadFile(dir + "/back"); string(back) != big {
				t.Errorf("%d bytes came back, and differ from the %d that were sent", len(back), len(big))
			}
			wantClean(t, host)
		})
	}
}

func TestSudoRefusals(t *testing.T) {
	t.Parallel()
	const cause = "the step could not be carried out"
	host := realhost.New(t, realhost.Options{User: "ops", Password: "right one", Sudo: machine.SudoPassword})
	step := remote("touch never", "sudo = true")
	provision(t, host, step).wantFailure(cause, "sudo_password")
	job{config: connection(host, host, `sudo_password = "wrong one"`) + step}.run(t).wantFailure(cause, "refused the password")
	wantExec(t, host, "ls", "")
	wantClean(t, host)
	host = realhost.New(t, realhost.Options{User: "ops", Sudo: machine.SudoRequireTTY, Config: []string{"PermitTTY no"}})
	provision(t, host, step).wantFailure(cause, "requiretty")
}

func TestLoginsAreReusedUntilTheyGoStale(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{User: "ops", Shell: "bash"})
	wantLogins := func(want int, r *result) {
		t.Helper()
		got := 0
		for _, e := range r.events {
			if _, ok := e.(event.Connected); ok {
				got++
			}
		}
		if got != want {
			t.Errorf("%d logins, want %d", got, want)
		}
	}
	wantLogins(1, provision(t, host, remote("echo 'export RC=rc' >.bashrc"), content("x", "f"), remote("echo $RC")).wantOK("rc"))
	if host.Logins() != 1 {
		t.Errorf("the server saw %d logins, want 1", host.Logins())
	}
	wantLogins(3, provision(t, host,
		remote("sudo /usr/sbin/groupadd builders; sudo /usr/sbin/usermod -aG builders ops"), remote("id -Gn | grep -o builders"),
		content("FROM_PAM=pam\n", "/etc/environment", "sudo = true"), remote("echo $FROM_PAM"),
	).wantOK("builders", "pam"))
	wantLogins(3, job{config: connection(host, host, "reuse_connection = false") + strings.Repeat(remote("true"), 3)}.run(t).wantOK())
}

func TestWait(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{Plan: machine.Plan{Mode: machine.Abrupt, Down: 2 * time.Second}})
	host.Reboot()
	// The wait outlasts the connection's own timeout.
	job{config: connection(host, host, `timeout = "1s"`) +
		block("wait", "cloud_init = true", `interval = "50ms"`, `command = "echo x >>n; [ $(wc -l <n) -ge 3 ]"`),
	}.run(t).wantOK()
	wantExec(t, host, "wc -l <n", "3")
	provision(t, host, block("wait", `timeout = "3s"`, `command = "echo no quorum; false"`)).wantFailure("timed out", "no quorum")

	cloudInit := func(code int) *result {
		exec(t, host, fmt.Sprintf(`printf '#!/bin/sh\necho status: $2; exit %d\n' >/usr/local/bin/cloud-init; chmod +x /usr/local/bin/cloud-init`, code))
		return provision(t, host, block("wait", "cloud_init = true"))
	}
	cloudInit(0).wantOK().wantNoWarning()
	cloudInit(2).wantOK().wantNote("warning: cloud-init")
	cloudInit(1).wantFailure("cloud-init failed", "status: --wait")
}

func TestMasking(t *testing.T) {
	t.Parallel()
	host := sshhost.New(t, sshhost.Options{})
	const variables = "variable \"long\" {\ndefault = \"hunter2hunter2\"\nsensitive = true\n}\nvariable \"short\" {\ndefault = \"q7\"\nsensitive = true\n}\n"
	r := provision(t, host, variables,
		block("remote-exec", `inline = ["echo a ${var.long} b", "printf hunter2; sleep 0.2; echo hunter2"]`),
		remote("set -x; echo captured-token-1", `capture = "token"`, "capture_sensitive = true"),
		block("remote-exec", `inline = ["echo ${var.short}"]`),
		block("local-exec", `command = "echo ${var.long} ${captured.token}; exit 1"`),
	).wantFailure("exit status 1").
		wantLines("a (sensitive value) b", "(sensitive value)", "+ echo (sensitive value)", "(sensitive value) (sensitive value)")
	short := provision(t, host, variables, block("local-exec", `command = "echo ${var.short}; exit 1"`)).wantFailure("exit status 1")
	for _, r := range []*result{r, short} {
		all := fmt.Sprintf("%v %+v %+v", r.err, r.events, *r.failures[0])
		for _, secret := range []string{"hunter2", "captured-token-1", "q7"} {
			if strings.Contains(all, secret) {
				t.Errorf("%q shows in %s", secret, all)
			}
		}
	}
}
