//go:build unix

package runner_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"tfprov/fixtures/machine"
	"tfprov/fixtures/realhost"
	"tfprov/fixtures/relay"
	"tfprov/fixtures/sshhost"
)

func TestReplacedFileKeepsWhatItHad(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{User: "ops", Setup: `
		for f in owned linked real mounted source theirs; do echo old >$f; done
		chown daemon:adm owned; chmod 4750 owned; ln linked twin; ln -s real symlink; ln -s nowhere dangling
		chmod 666 theirs; mkdir locked; echo old >locked/f; chown ops locked/f`})
	steps := []string{remote("mount --bind source mounted", "sudo = true")}
	for _, name := range []string{"owned", "linked", "symlink", "dangling", "mounted"} {
		steps = append(steps, content("new\n", host.Home()+"/"+name, "sudo = true"))
	}
	provision(t, host, append(steps, content("new\n", "theirs"), content("new\n", "~/locked/f"), content("new\n", "/dev/null"))...).wantOK()
	wantExec(t, host, "cat owned twin real nowhere source theirs locked/f | uniq -c | tr -s ' '", "7 new")
	wantExec(t, host, "stat -c '%a %U:%G' owned theirs; stat -c %F symlink /dev/null", "4750 daemon:adm\n666 root:root\nsymbolic link\ncharacter special file")
	provision(t, host, remote("mount --bind source mounted", "sudo = true"), content("key", "~/mounted", "sudo = true", `permissions = "0600"`, `owner = "bin"`)).wantOK()
	wantExec(t, host, "stat -c '%a %U' source; cat source", "600 bin\nkey")
	provision(t, host, content("x", "locked/new")).wantFailure("upload failed", "locked/new", "Permission denied")
	wantClean(t, host)
}

func TestPermissionsAndOwners(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{})
	dir := t.TempDir()
	writeFile(t, dir+"/src/bin/tool", "tool")
	writeFile(t, dir+"/src/key", "key")
	for name, mode := range map[string]os.FileMode{"bin/tool": 0o755, "key": 0o400, "bin": 0o750} {
		if err := os.Chmod(dir+"/src/"+name, mode); err != nil {
			t.Fatal(err)
		}
	}
	const list = "stat -c '%n %a %U' d d/bin d/bin/tool d/key"
	exec(t, host, "mkdir d")
	provision(t, host, upload(dir+"/src/", "d", `permissions = "preserve"`, `owner = "daemon"`)).wantOK()
	wantExec(t, host, list, "d 755 root\nd/bin 750 daemon\nd/bin/tool 755 daemon\nd/key 400 daemon")
	inode := exec(t, host, "stat -c %i d/key")
	provision(t, host, upload(dir+"/src/", "d", `permissions = "0640"`, `owner = "bin"`)).wantOK()
	wantExec(t, host, list+"; stat -c %i d/key", "d 755 root\nd/bin 750 daemon\nd/bin/tool 640 bin\nd/key 640 bin\n"+inode)

	provision(t, host, content("other", "d/key", `owner = "nosuchuser"`)).wantFailure("upload failed", "nosuchuser")
	wantExec(t, host, "cat d/key", "key")
	provision(t, host, upload(dir+"/src", "fresh")).wantOK().wantNote("second run would copy to fresh/src")
	wantClean(t, host)
}

func TestFullDiskLeavesTheOldFile(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{})
	source := filepath.Join(t.TempDir(), "big")
	writeFile(t, source, strings.Repeat("x", 8<<20))
	provision(t, host, remote("mkdir small; mount -t tmpfs -o size=64k none small; echo old >small/f"), upload(source, "small/f")).
		wantFailure("upload failed", "No space left")
	// This one is staged on another disk, and then proves too large for its own.
	exec(t, host, "mkdir links; ln -s ../small/f links/f")
	provision(t, host, upload(source, "links/f")).wantFailure("upload failed", "No space left")
	wantExec(t, host, "ls -A small; cat small/f", "f\nold")
	// This one can be staged, but not copied through the link as well.
	writeFile(t, source, strings.Repeat("x", 40<<10))
	provision(t, host, remote("ln -s f small/link"), upload(source, "small/link")).wantOK()
	wantExec(t, host, "ls -A small; wc -c <small/f", "f\nlink\n40960")
}

func TestUnchangedFilesAreNotSentAgain(t *testing.T) {
	t.Parallel()
	host := sshhost.New(t, sshhost.Options{})
	link, dir := relay.New(t, host.Addr(), relay.Options{}), t.TempDir()
	// More files than one batch takes.
	for i := range 2100 {
		writeFile(t, fmt.Sprintf("%s/d%d/f%d", dir, i%7, i), fmt.Sprintf("%0500d", i))
	}
	// On a busy machine the link seems far, and text would be compressed.
	big := make([]byte, 9<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(big)
	writeFile(t, dir+"/big", string(big))
	j := job{config: connection(host, link) + upload(dir+"/", "a/b/tree")}
	j.run(t).wantOK()
	first := link.Bytes(relay.Up)
	writeFile(t, dir+"/d3/f3", strings.Repeat("c", 500))
	j.run(t).wantOK()
	if second := link.Bytes(relay.Up) - first; second > first/20 {
		t.Errorf("the first run sent %d bytes, and the second %d", first, second)
	}
	wantExec(t, host, "find a -type f | wc -l | tr -d ' '; head -c 3 a/b/tree/d3/f3; tail -c 4 a/b/tree/d6/f2099", "2101\nccc2099")
}

func TestDownloadStopsAtLinkLoops(t *testing.T) {
	t.Parallel()
	host := sshhost.New(t, sshhost.Options{})
	exec(t, host, "mkdir -p logs/sub other; echo o >other/o; ln -s .. logs/sub/loop; ln -s ../other logs/other; ln -s gone logs/broken")
	dir := t.TempDir()
	provision(t, host, upload("logs", dir, `direction = "download"`)).wantOK().wantNote("logs/sub/loop").wantNote("logs/broken")
	if got, _ := os.ReadFile(dir + "/logs/other/o"); string(got) != "o\n" {
		t.Errorf("the linked directory's file holds %q", got)
	}
	provision(t, host, upload("missing", dir, `direction = "download"`)).wantFailure("download failed", "missing", "No such file")
}

// TestTextStaysText sends seeded awkward strings as paths, values and arguments.
func TestTextStaysText(t *testing.T) {
	t.Parallel()
	pieces := []string{"'", `"`, "$(touch pwned)", "`touch pwned`", "${HOME}", "\\", "\n", "\r", "\t", " ", "*", "?", "[a]", "-", "--", "!", "%s", "%",
		"é", "世", "\u0081", "\x01", "\x7f", "\x1e", "\x1f", "\x03", ";", "&", "#", "~", "=", ":", "a", `\n`, `\0101`, `\c`}
	hosts := map[string]realhost.Options{"dash": {}, "bash": {Shell: "tcsh", Setup: "ln -sf bash /bin/sh"}, "busybox": {Dropbear: true, BusyBox: true}}
	for name, options := range hosts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, dir := realhost.New(t, options), t.TempDir()
			random := rand.New(rand.NewPCG(7, uint64(len(name))))
			var texts, steps []string
			for i := range 12 {
				text := ""
				for range 1 + random.IntN(12) {
					text += pieces[random.IntN(len(pieces))]
				}
				// HCL itself normalises strings.
				text = norm.NFC.String(text + fmt.Sprint(i) + pieces[random.IntN(len(pieces))])
				texts = append(texts, text)
				steps = append(steps,
					content("old", text+"/"+text), content(text, text+"/"+text),
					upload(text, dir, `direction = "download"`),
					remote("ignored", "environment = { V = "+hclString(text)+" }",
						fmt.Sprintf(`interpreter = ["sh", "-c", "printf %%s \"$V$0\" >value%d", %s]`, i, hclString(text))))
			}
			provision(t, host, steps...).wantOK()
			for i, text := range texts {
				back, _ := os.ReadFile(dir + "/" + text + "/" + text)
				value, _ := host.ReadFile(fmt.Sprint("value", i))
				there, _ := host.Exec("cat ./" + machine.Quote(text+"/"+text))
				if string(back) != text || there != text || value != text+text {
					t.Errorf("%q arrived as %q, came back as %q, and twice over is %q", text, there, back, value)
				}
			}
			wantExec(t, host, "find . -name pwned", "")
		})
	}
}
