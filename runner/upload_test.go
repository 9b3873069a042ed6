//go:build unix

package runner_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"tfprov/fixtures/machine"
	"tfprov/fixtures/realhost"
	"tfprov/fixtures/tier"
)

// eachShell runs a test on a real host with each kind of /bin/sh.
func eachShell(t *testing.T, user string, test func(t *testing.T, host *realhost.Host)) {
	t.Parallel()
	for _, shell := range []string{"dash", "bash", "mksh", "ksh93", "busybox"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			options := realhost.Options{User: user, Dropbear: true, BusyBox: true}
			if shell != "busybox" {
				options = realhost.Options{User: user, Setup: "ln -sf " + tier.Program(t, "shells", shell) + " /bin/sh"}
			}
			test(t, realhost.New(t, options))
		})
	}
}

// mountElsewhere binds each file over /run/NAME in a mount namespace of its
// own, and returns the path at which the host sees that /run.
func mountElsewhere(t *testing.T, host machine.Host, names ...string) string {
	t.Helper()
	script := "mount -t tmpfs none /run"
	for _, name := range names {
		script += fmt.Sprintf(" && touch /run/%[1]s && mount --bind %[1]s /run/%[1]s", machine.Quote(name))
	}
	script += " && echo $$ >/tmp/container && exec sleep 600"
	pid := exec(t, host, "unshare -m sh -c "+machine.Quote(script)+` </dev/null >/tmp/said 2>&1 &
		until [ -s /tmp/container ]; do kill -0 $! || { cat /tmp/said >&2; exit 1; }; sleep 0.01; done; cat /tmp/container`)
	return "/proc/" + pid + "/root/run"
}

func TestMountsShowAnUploadedFile(t *testing.T) {
	eachShell(t, "ops", func(t *testing.T, host *realhost.Host) {
		const odd = "a b\\c\td"
		dir := t.TempDir()
		for _, name := range []string{"conf", odd, "locked", "near", "plain"} {
			exec(t, host, fmt.Sprintf("echo old >%[1]s; chown ops:ops %[1]s", machine.Quote(name)))
			writeFile(t, dir+"/"+name, "newer\n")
		}
		exec(t, host, "chmod 400 locked; chmod 4755 conf; echo old >roots; touch /srv/near; mount --bind near /srv/near")
		run := mountElsewhere(t, host, "conf", odd, "locked", "roots")
		inode := exec(t, host, "stat -c %i plain")

		provision(t, host, upload(dir+"/", "."), content("newer\n", "roots", "sudo = true", `permissions = "0640"`)).wantOK().wantNoWarning()
		wantExec(t, host, "cat "+run+"/* /srv/near plain | uniq -c | tr -s ' '", "6 newer")
		wantExec(t, host, "cd "+run+"; stat -c %a conf locked roots", "4755\n400\n640")
		if exec(t, host, "stat -c %i plain") == inode {
			t.Error("a file that no mount shows was not replaced by a rename")
		}
		wantClean(t, host)
	})
}

func TestMountsOfHiddenProcessesShowAnUploadedFile(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{User: "ops", Setup: "echo old >conf; chown ops:ops conf"})
	run := mountElsewhere(t, host, "conf")
	exec(t, host, "mount -o remount,hidepid=2 /proc")
	provision(t, host, content("new", "conf")).wantOK()
	wantExec(t, host, "cat "+run+"/conf", "new")
}

func TestRunningProgramsAreReplaced(t *testing.T) {
	eachShell(t, "ops", func(t *testing.T, host *realhost.Host) {
		// BusyBox goes by the name that it is started under.
		exec(t, host, `for f in plain mounted; do
			cp /bin/sleep $f; chown ops:ops $f; chmod 555 $f; ln -sf "$PWD/$f" /tmp/sleep
			/tmp/sleep 600 </dev/null >/dev/null 2>&1 &
			until [ /proc/$!/exe -ef $f ]; do sleep 0.01; done
		done`)
		mountElsewhere(t, host, "mounted")
		provision(t, host, content("new\n", "plain")).wantOK().wantNoWarning()
		provision(t, host, content("new\n", "mounted")).wantOK().wantNote("keeps the old contents")
		wantExec(t, host, "cat plain mounted; stat -c %a plain mounted", "new\nnew\n555\n555")
	})
}

func TestNoRoomForTwoCopies(t *testing.T) {
	eachShell(t, "root", func(t *testing.T, host *realhost.Host) {
		dir := t.TempDir()
		send := func(letter string, size int, names ...string) *result {
			for _, name := range names {
				writeFile(t, dir+"/"+letter+"/"+name, strings.Repeat(letter, size))
			}
			return provision(t, host, upload(dir+"/"+letter+"/", "small"))
		}
		const holds = "ls -A small; cat small/* | tr -s a-z; cat small/* | wc -c"
		exec(t, host, "mkdir small; mount -t tmpfs -o size=1m none small")

		// There is room for a second copy of one file, though not of all.
		send("a", 200<<10, "1", "2", "3", "4").wantOK()
		send("b", 200<<10, "1", "2", "3", "4").wantOK()
		wantExec(t, host, holds, "1\n2\n3\n4\nb819200")

		exec(t, host, "rm small/*")
		send("c", 700<<10, "f").wantOK()
		send("d", 800<<10, "f").wantOK()
		wantExec(t, host, holds, "f\nd819200")
		send("e", 1100<<10, "f").wantFailure("upload failed", "No space left", "remove the old file in an earlier step")
		wantExec(t, host, holds, "f\nd819200")

		exec(t, host, "echo old >small/g; cat /dev/zero >small/fill || true")
		send("g", 100, "g").wantOK()
		wantExec(t, host, "tr -s g <small/g", "g")
		wantClean(t, host)
	})
}

// stall replaces the first "mv -f" of a staged path, or the first cat of one
// into ~/twin, with two scripts and a wait between them. It returns functions
// that await and end that wait.
func stall(t *testing.T, host machine.Host, program, before, after string) (await, release func()) {
	t.Helper()
	script := `#!/bin/sh
case $* in */.tfprov_*) [ "$1" = -f ] || [ /dev/stdout -ef ~/twin ] && mkdir /tmp/first 2>/dev/null && first=1 ;; esac
[ -n "$first" ] || exec /usr/bin/` + program + ` "$@"
` + before + `
touch /tmp/stalled
until [ -e /tmp/released ]; do sleep 0.02; done
` + after
	exec(t, host, fmt.Sprintf("printf %%s %s >/usr/local/bin/%[2]s; chmod 755 /usr/local/bin/%[2]s", machine.Quote(script), program))
	await = func() {
		eventually(t, program+" stalls", func() bool { return exec(t, host, "ls /tmp/stalled 2>/dev/null; true") != "" })
	}
	return await, func() { exec(t, host, "touch /tmp/released") }
}

// overtake runs the second step from start to end while the first is stalled.
func overtake(t *testing.T, host machine.Host, await, release func(), first string, second func() string) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		t.Run("first", func(t *testing.T) {
			if r := provision(t, host, first).wantOK(); r.hasNote("interrupted") {
				t.Errorf("the upload was disturbed\n%s", r)
			}
		})
	}()
	await()
	t.Run("second", func(t *testing.T) { provision(t, host, second()).wantOK() })
	release()
	<-done
}

func TestUploadsMakeTheSameFolder(t *testing.T) {
	t.Parallel()
	host, dir := realhost.New(t, realhost.Options{User: "ops"}), t.TempDir()
	for _, name := range []string{"1/sub/one", "1/sub/deep/both", "2/sub/two", "2/sub/deep/both"} {
		writeFile(t, dir+"/"+name, name[:1])
	}
	await, release := stall(t, host, "mv", "", `exec /usr/bin/mv "$@"`)
	overtake(t, host, await, release, upload(dir+"/1/", "app"), func() string { return upload(dir+"/2/", "app") })
	wantExec(t, host, "cd app/sub; cat one two deep/both", "121")
	wantClean(t, host)
}

func TestUploadSparesOneThatItCannotSee(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{User: "ops", Setup: "mkdir /srv/shared"})
	await, release := stall(t, host, "mv", "", `exec /usr/bin/mv "$@"`)
	overtake(t, host, await, release, content("1", "/srv/shared/one", "sudo = true", `connection {`+"\n"+`user = "root"`+"\n}"), func() string {
		// The second upload runs as root too, but in another PID namespace.
		exec(t, host, `printf '#!/bin/sh\nshift; exec /usr/bin/sudo -n unshare -pf --mount-proc "$@"\n' >/usr/local/bin/sudo; chmod 755 /usr/local/bin/sudo`)
		return content("2", "/srv/shared/two", "sudo = true")
	})
	wantExec(t, host, "cd /srv/shared; ls -A; cat one two", "one\ntwo\n12")
}

func TestUploadsInPlaceDoNotMix(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{Setup: "echo old >file; ln file twin"})
	await, release := stall(t, host, "cat", `head -c 4 "$1"`, `tail -c +5 "$1"`)
	overtake(t, host, await, release, content("11111111", "file"), func() string { return content("222222222222", "file") })
	wantExec(t, host, "cat twin", "11111111")
}

func TestUploadRemovesOnlyWhatIsAbandoned(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{Setup: "mkdir d saved"})
	// The copy is what a crash at this point would have left.
	_, release := stall(t, host, "mv", "cp -a d/.tfprov_* saved/", `exec /usr/bin/mv "$@"`)
	release()
	sweep := func(text, want string) {
		t.Helper()
		provision(t, host, content(text, "d/f")).wantOK()
		wantExec(t, host, "ls -A d | grep -c tfprov; true", want)
	}
	sweep("1", "0")
	exec(t, host, "cp -a saved/.tfprov_* d/")
	sweep("2", "0")

	host.Reboot()
	if err := host.WaitBoots(t.Context(), 2); err != nil {
		t.Fatal(err)
	}
	exec(t, host, "mkdir /tmp/first; cp -a saved/.tfprov_* d/")
	sweep("3", "0")

	// A clone of this machine may be writing to it.
	exec(t, host, "cp -a saved/.tfprov_* d/; touch d/.tfprov_*/f")
	sweep("4", "1")

	exec(t, host, "cp -a saved/.tfprov_* d/; echo 0123456789abcdef0123456789abcdef >/etc/machine-id")
	sweep("5", "1")
	exec(t, host, "touch -d '25 hours ago' d/.tfprov_*/f d/.tfprov_*")
	sweep("6", "0")
}

func TestDownloadOfFoldersThatLinkToEachOther(t *testing.T) {
	eachShell(t, "root", func(t *testing.T, host *realhost.Host) {
		for _, names := range []string{"a b c", "a b c d e f g"} {
			dir, n := t.TempDir(), len(strings.Fields(names))
			exec(t, host, `rm -rf mesh; for d in `+names+`; do
				mkdir -p mesh/$d; echo $d >mesh/$d/file
				for to in `+names+`; do [ $to = $d ] || ln -s ../$to mesh/$d/to-$to; done
			done`)
			provision(t, host, upload("mesh/", dir, `direction = "download"`, `timeout = "30s"`)).wantOK().wantNote("mesh/a/to-b/to-a,")
			count := 0
			_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
				if entry.Name() == "file" {
					count++
				}
				return nil
			})
			// Each folder comes under its own name, and under each link that it holds.
			if direct, _ := filepath.Glob(dir + "/?/to-?/file"); len(direct) != n*(n-1) || count < n*n || count > n*n+n {
				t.Errorf("%d folders gave %d files, %d of them through one link", n, count, len(direct))
			}
		}

		// Links that make no loop are followed however they nest and repeat.
		dir := t.TempDir()
		exec(t, host, `mkdir -p app/v1 app/v2 app/log; echo x >app/log/x; ln -s . app/log/self
			for v in v1 v2; do ln -s ../log app/$v/log; ln -s $v app/to-$v; done`)
		provision(t, host, upload("app/", dir, `direction = "download"`)).wantOK()
		if found, _ := filepath.Glob(dir + "/*/log/x"); len(found) != 4 {
			t.Errorf("got only %q", found)
		}
	})
}
