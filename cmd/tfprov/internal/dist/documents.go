package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// documents returns the licence and the manual.
func documents() (files []file, err error) {
	pages, err := filepath.Glob("docs/*.md")
	if err != nil {
		return nil, err
	}
	for _, path := range append([]string{"LICENSE", "README.md"}, pages...) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name: filepath.ToSlash(path), data: data})
	}
	return files, nil
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

// notices gathers the licences of the modules that a binary contains, which
// ask to be passed on with it.
func notices(goos, goarch string) (file, error) {
	all := file{name: "THIRD_PARTY_LICENSES"}
	const format = `{{if .Standard}}Go	{{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}	{{.Module.Dir}}{{end}}`
	out, err := goCommand([]string{"GOOS=" + goos, "GOARCH=" + goarch}, "list", "-deps", "-f", format, mainPackage)
	if err != nil {
		return all, err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(out)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return all, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !licenceName.MatchString(entry.Name()) {
				continue
			}
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return all, err
			}
			all.data = fmt.Appendf(all.data, "==== %s: %s\n\n%s\n", module, entry.Name(), text)
		}
	}
	return all, nil
}
