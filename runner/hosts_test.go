//go:build unix

package runner_test

import (
	"os"
	"strings"
	"testing"

	"tfprov/fixtures/realhost"
	"tfprov/fixtures/tier"
)

// TestOddHosts takes each host through every kind of remote step.
func TestOddHosts(t *testing.T) {
	t.Parallel()
	const noisy = "echo 'Welcome! boot 00000000-0000-0000-0000-000000000000'; echo warning >&2; printf 'no newline'\n"
	hosts := map[string]realhost.Options{
		"noexec tmp":       {TmpOptions: "noexec"},
		"full tmp":         {TmpOptions: "size=4k"},
		"read-only home":   {ReadOnlyHome: true},
		"no scp or sftp":   {NoSCP: true},
		"one session":      {Config: []string{"MaxSessions 1"}},
		"two sessions":     {Config: []string{"MaxSessions 2"}},
		"no terminal":      {Config: []string{"PermitTTY no"}},
		"dropbear busybox": {Dropbear: true, BusyBox: true},
		"tcsh":             {Shell: "tcsh"},
		"fish":             {Shell: "fish"},
		"zsh":              {Shell: "zsh"},
		"bash as sh":       {Shell: "bash", Setup: "ln -sf bash /bin/sh"},
		"mksh as sh":       {Setup: "ln -sf mksh /bin/sh"},
		"ksh93 as sh":      {Setup: "ln -sf ksh93 /bin/sh"},
		"noisy bashrc":     {Shell: "bash", Files: map[string]string{"/home/ops/.bashrc": noisy}},
	}
	for name, options := range hosts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if shell, ok := strings.CutSuffix(name, " as sh"); ok {
				tier.Program(t, "shells", shell)
			}
			options.User, options.Setup = "ops", options.Setup+"\nmkdir -m 777 /srv/app"
			host := realhost.New(t, options)
			dir, big := t.TempDir(), strings.Repeat("\x00\x81'\\\n\xff", 9000)
			writeFile(t, dir+"/tree/a/big", big)
			writeFile(t, dir+"/tree/b/big", big+"b")
			writeFile(t, dir+"/tree/small", big[:600])
			r := provision(t, host,
				remote(`echo "$V"; (sleep 600 &); read a || echo eof`, `environment = { V = "it's !$ \\" }`),
				upload(dir+"/tree/", "/srv/app"),
				upload(dir+"/tree/", "/srv/app"),
				remote("echo value; echo aside >&2", `capture = "c"`),
				remote("echo root >/srv/app/whose", "sudo = true", "reboot = true"),
				block("remote-exec", `inline = ["echo ${captured.c}", "stat -c %U /srv/app/whose"]`, "resumable = true"),
				upload("/srv/app/", dir+"/back", `direction = "download"`),
				remote("echo slow; sleep 600", `timeout = "5s"`, "on_failure = continue"),
			).wantOK(`it's !$ \`, "eof", "aside", "value", "root", "slow")
			if options.ReadOnlyHome {
				r.wantNote("warning: The run record cannot be written")
			} else {
				r.wantNoWarning()
			}
			for name, want := range map[string]string{"a/big": big, "b/big": big + "b", "small": big[:600]} {
				if got, _ := os.ReadFile(dir + "/back/" + name); string(got) != want {
					t.Errorf("%s came back changed", name)
				}
			}
			wantExec(t, host, "find /tmp /var/tmp /srv /home -name '.tfprov[-_]*'; grep -ls ^sleep /proc/[0-9]*/comm | wc -l", "0")
		})
	}
}

func TestOtherMachinesDirectoriesAreLeftAlone(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{Setup: `for d in theirs ours; do mkdir /var/tmp/.tfprov-$d-1; done
		printf '9 otherboot/1\nothermachine\n' >/var/tmp/.tfprov-theirs-1/owner
		printf '9 otherboot/1\n%s\n' "$(cat /etc/machine-id)" >/var/tmp/.tfprov-ours-1/owner`})
	provision(t, host, remote("ls -A /var/tmp | grep tfprov")).wantOK(".tfprov-theirs-1")
}

func TestForcedCommand(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{KeyOptions: `command="echo 'Please login as the user \"admin\".'; exit 142"`})
	provision(t, host, remote("true")).wantFailure("cannot connect", `Please login as the user "admin".`)
}

func TestStepsMayWipeOrFillTmp(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{TmpOptions: "size=256k"})
	provision(t, host,
		remote("find /tmp -mindepth 1 -delete; echo wiped"),
		remote("cat /dev/zero >/tmp/fill 2>/dev/null; echo filled"),
		remote("echo "+strings.Repeat(" ", 50000)+"big"),
	).wantOK("wiped", "filled", "big")
	wantExec(t, host, "find /tmp /var/tmp -name '.tfprov*'", "")
}

func TestScriptsOfALostHostGoAtTheNextLogin(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{})
	conn := connection(host, host, `script_path = "/var/tmp/s_%RAND%.sh"`)
	job{config: conn + remote("echo ready; sleep 600"), on: onLine("ready", func(func()) { host.Reboot() })}.run(t).wantFailure("connection lost")
	if err := host.WaitBoots(t.Context(), 2); err != nil {
		t.Fatal(err)
	}
	wantExec(t, host, "stat -c %a /var/tmp/s_*.sh", "600")
	job{config: conn + remote("true")}.run(t).wantOK()
	wantExec(t, host, "ls -A /var/tmp | grep -e ^s_ -e tfprov; true", "")
}
