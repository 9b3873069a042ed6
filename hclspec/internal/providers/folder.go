// Package providers asks the providers that "init" has installed for their
// schemas and functions. It never configures one, so none is given credentials
// or asked about a resource.
package providers

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"golang.org/x/mod/sumdb/dirhash"

	"tfprov/hclspec/internal/providers/wire"
	"tfprov/hclspec/internal/textfile"
)

// ErrUnavailable is wrapped by the error for a provider that "init" has not installed.
var ErrUnavailable = errors.New("is not installed")

const initHint = `run "terraform init" or "tofu init"`

// Options says where things are.
type Options struct {
	// LockFile is the path of .terraform.lock.hcl, and Packages that of .terraform/providers.
	LockFile, Packages string
	// Cache is the folder that keeps schemas between runs. Empty keeps none.
	Cache string
	// Environ is the providers' environment.
	Environ []string
}

// Folder holds the providers of one root module. It is safe for concurrent use.
type Folder struct {
	locked []*provider
	err    error // of reading the lock file
}

// A provider is one entry of the lock file.
type provider struct {
	address, version string
	hashes           []string
	// executable is empty if the provider is not installed.
	executable string
	opts       Options

	schemas memo[*wire.Schemas]
	// serving answers the calls of functions.
	serving memo[*process]
	// results holds a cty.Value by the hash of each call, since the protocol requires functions to be pure.
	results sync.Map
}

// A memo keeps the first answer, which may be an error.
type memo[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (m *memo[T]) get(find func() (T, error)) (T, error) {
	m.once.Do(func() { m.value, m.err = find() })
	return m.value, m.err
}

type lockFile struct {
	Providers []struct {
		Address string   `hcl:"address,label"`
		Version string   `hcl:"version"`
		Hashes  []string `hcl:"hashes,optional"`
		Rest    hcl.Body `hcl:",remain"`
	} `hcl:"provider,block"`
	Rest hcl.Body `hcl:",remain"`
}

// Open reads the lock file, and starts nothing.
func Open(opts Options) *Folder {
	if _, err := os.Stat(opts.LockFile); errors.Is(err, fs.ErrNotExist) {
		return &Folder{}
	}
	var lock lockFile
	file, diags := new(textfile.Parser).ParseFile(opts.LockFile)
	if !diags.HasErrors() {
		diags = gohcl.DecodeBody(file.Body, nil, &lock)
	}
	if diags.HasErrors() {
		return &Folder{err: fmt.Errorf("the lock file %s cannot be read (%s); restore it, or delete it and %s", opts.LockFile, diags[0].Summary, initHint)}
	}
	f := &Folder{}
	for _, entry := range lock.Providers {
		p := &provider{address: strings.ToLower(entry.Address), version: entry.Version, hashes: entry.Hashes, opts: opts}
		p.executable = p.findExecutable()
		f.locked = append(f.locked, p)
	}
	return f
}

// Initialised reports whether the lock file names providers, and all are installed.
func (f *Folder) Initialised() bool {
	return len(f.locked) > 0 && !slices.ContainsFunc(f.locked, func(p *provider) bool { return p.executable == "" })
}

// Close ends the providers that have been started. Their functions then fail.
func (f *Folder) Close() {
	for _, p := range f.locked {
		started, _ := p.serving.get(func() (*process, error) { return nil, fmt.Errorf("%s is closed", p) })
		if started != nil {
			started.stop()
		}
	}
}

// find returns the installed provider of a source address.
func (f *Folder) find(source string) (*provider, error) {
	if f.err != nil {
		return nil, f.err
	}
	for _, address := range spellings(source) {
		i := slices.IndexFunc(f.locked, func(p *provider) bool { return p.address == address })
		switch {
		case i < 0:
		case f.locked[i].executable == "":
			return nil, fmt.Errorf("%s %w in %s; %s", f.locked[i], ErrUnavailable, f.locked[i].opts.Packages, initHint)
		default:
			return f.locked[i], nil
		}
	}
	return nil, fmt.Errorf("provider %s %w: no lock file here names it; add it to required_providers if it is not there, and %s", source, ErrUnavailable, initHint)
}

// spellings returns the full addresses that a source may stand for, best first.
// The two public registries count as one, since state moves between the programs.
func spellings(source string) []string {
	const terraform, tofu = "registry.terraform.io/", "registry.opentofu.org/"
	source = strings.ToLower(source)
	name := strings.TrimPrefix(strings.TrimPrefix(source, terraform), tofu)
	if !strings.Contains(name, "/") {
		name = "hashicorp/" + name
	}
	return []string{source, terraform + name, tofu + name}
}

func (p *provider) String() string { return "provider " + p.address + " " + p.version }

func (p *provider) findExecutable() string {
	relative := filepath.Join(filepath.FromSlash(p.address), p.version)
	if !filepath.IsLocal(relative) {
		return ""
	}
	root, _ := filepath.Abs(filepath.Join(p.opts.Packages, relative))
	// Terraform may be built for another processor than tfprov, and run by emulation.
	for _, arch := range []string{runtime.GOARCH, "amd64", "arm64", "386"} {
		dir := filepath.Join(root, runtime.GOOS+"_"+arch)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !entry.IsDir() && strings.HasPrefix(entry.Name(), "terraform-provider-"+filepath.Base(p.address)) {
				return filepath.Join(dir, entry.Name())
			}
		}
	}
	return ""
}

// verify refuses files that differ from the lock file's checksums, as Terraform does.
// Only the checksums of scheme h1 are of unpacked files.
func (p *provider) verify() error {
	if !slices.ContainsFunc(p.hashes, func(hash string) bool { return strings.HasPrefix(hash, "h1:") }) {
		return nil
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(p.executable))
	if err != nil {
		return err
	}
	hash, err := dirhash.HashDir(dir, "", dirhash.Hash1)
	if err != nil {
		return err
	}
	if !slices.Contains(p.hashes, hash) {
		return fmt.Errorf("its files match no checksum in %s", p.opts.LockFile)
	}
	return nil
}
