package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tfprov/fixtures/tier"
)

var (
	stamp   = time.Unix(1_700_000_000, 0).UTC()
	program = file{name: "tfprov", data: []byte("#!/bin/sh\necho unpacked\n"), executable: true}
	manual  = file{name: "docs/cli.md", data: []byte("odd")}
)

func TestDpkgReadsThePackage(t *testing.T) {
	dpkg := tier.Program(t, "dpkg", "dpkg-deb")
	deb, err := release{version: "1.2.3-rc1", stamp: stamp}.debOf("arm64", program, []file{manual})
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	if err := os.WriteFile(deb.name, deb.data, 0o644); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		command []string
		want    string
	}{
		{[]string{dpkg, "--field", deb.name, "Version", "Architecture"}, "Version: 1.2.3~rc1\nArchitecture: arm64"},
		{[]string{dpkg, "--vextract", deb.name, "root"}, "./usr/share/doc/tfprov/docs/cli.md"},
		{[]string{filepath.Join("root", "usr", "bin", "tfprov")}, "unpacked"},
	} {
		out, err := exec.Command(tc.command[0], tc.command[1:]...).CombinedOutput()
		if err != nil || !strings.Contains(string(out), tc.want) {
			t.Errorf("%q gave %q, %v; want %q", tc.command, out, err, tc.want)
		}
	}
}

func TestZipHoldsItsMembers(t *testing.T) {
	data, err := zipOf([]file{program, manual}, stamp)
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	for _, member := range []file{program, manual} {
		if got, err := fs.ReadFile(archive, member.name); err != nil || !bytes.Equal(got, member.data) {
			t.Errorf("%s holds %q, %v", member.name, got, err)
		}
	}
}
