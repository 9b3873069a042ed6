package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"
)

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

func zipOf(members []file, stamp time.Time) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, member := range members {
		header := &zip.FileHeader{Name: member.name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(member.mode())
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(member.data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

// tarOf returns a .tar.gz with prefix in front of each name, and with an entry
// for every folder, which dpkg needs.
func tarOf(prefix string, members []file, stamp time.Time) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	header := func(kind byte, name string, mode fs.FileMode, size int) error {
		return archive.WriteHeader(&tar.Header{
			Typeflag: kind, Name: name, Mode: int64(mode), Size: int64(size),
			Uname: "root", Gname: "root", ModTime: stamp, Format: tar.FormatGNU,
		})
	}
	folders := map[string]bool{}
	for _, member := range members {
		name := prefix + member.name
		for i, c := range name {
			if folder := name[:i+1]; c == '/' && !folders[folder] {
				folders[folder] = true
				if err := header(tar.TypeDir, folder, 0o755, 0); err != nil {
					return nil, err
				}
			}
		}
		if err := header(tar.TypeReg, name, member.mode(), len(member.data)); err != nil {
			return nil, err
		}
		if _, err := archive.Write(member.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	return out.Bytes(), err
}

const controlFile = `Package: tfprov
Version: %s
Architecture: %s
Maintainer: The tfprov project
Installed-Size: %d
Section: admin
Priority: optional
Description: provisioner for Terraform and OpenTofu
 Runs remote-exec, file and local-exec blocks inside an apply or against
 existing hosts, and carries on through reboots.
`

// debOf returns a Debian package: an ar archive of a format number and two tar files.
func (r release) debOf(arch string, program file, documents []file) (file, error) {
	var contents []file
	size := 0
	install := func(folder string, files ...file) {
		for _, f := range files {
			f.name = folder + f.name
			contents, size = append(contents, f), size+len(f.data)
		}
	}
	install("usr/bin/", program)
	install("usr/share/doc/tfprov/", documents...)
	install("usr/share/", r.completions...)

	// To dpkg, "~" and not "-" marks a version that comes before the release.
	control := fmt.Appendf(nil, controlFile, strings.ReplaceAll(r.version, "-", "~"), arch, size/1024+1)
	controlTar, controlErr := tarOf("./", []file{{name: "control", data: control}}, r.stamp)
	dataTar, dataErr := tarOf("./", contents, r.stamp)

	deb := []byte("!<arch>\n")
	for _, member := range []file{{name: "debian-binary", data: []byte("2.0\n")}, {name: "control.tar.gz", data: controlTar}, {name: "data.tar.gz", data: dataTar}} {
		deb = fmt.Appendf(deb, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s", member.name, r.stamp.Unix(), 0, 0, "100644", len(member.data), member.data)
		if len(deb)%2 == 1 {
			deb = append(deb, '\n')
		}
	}
	return file{name: fmt.Sprintf("tfprov_%s_%s.deb", r.version, arch), data: deb}, errors.Join(controlErr, dataErr)
}
