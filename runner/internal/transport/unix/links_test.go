//go:build linux

package unix_test

import (
	"io/fs"
	"testing"

	"tfprov/hclspec/plan"
)

func TestLinksAreSentAsLinks(t *testing.T) {
	eachShell(t, func(s *site) {
		s.exec(`mkdir -p /srv/outside /srv/app/sub; cd /srv/app; echo secret >../outside/file; echo old >sub/up; echo old >was-file
			ln -s ../outside was-dir-link; ln -s ../outside/file now-file; ln -s ../outside/file same`)
		source := s.source(map[string]string{
			"dangling": "-> -no where", "new/link": "-> ../sub", "now-file": "text", "same": "-> ../outside/file",
			"sub/up": "-> ../up", "was-dir-link": "-> sub", "was-file": "-> /srv/outside",
		})
		file := plan.File{Source: source, Destination: "/srv/app", Sudo: true, KeepLinks: true, Owner: "ops", Mode: new(fs.FileMode(0o600))}
		s.upload(file, "+dangling +new/ +new/link =same ~now-file ~sub/up ~was-dir-link ~was-file")
		s.wantExec("cd /srv/app; for l in dangling new/link sub/up was-*; do readlink $l; done; cat now-file", "-no where\n../sub\n../up\nsub\n/srv/outside\ntext")
		s.wantExec("cd /srv/outside; stat -c '%n %a %U' . *; cat file", ". 755 root\nfile 644 root\nsecret")

		file.Source = s.source(map[string]string{"sub": "-> x"})
		s.refused(file, "is a directory on the host, but a link in the source")
		file.Source = s.source(map[string]string{"was-file/f": "x"})
		s.refused(file, "but a link on the host")

		file.Source, file.Destination = source+"was-file", "/srv/current"
		s.upload(file, "+.")
	})
}
