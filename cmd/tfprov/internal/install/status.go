package install

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-version"

	"tfprov/hclspec/plan"
)

// Status is what Terraform would load for a kind.
type Status struct {
	Kind plan.Kind
	// Loaded is [Absent] if Terraform would find no plugin.
	Loaded File
	// Broken are links that Terraform would pass over without a word.
	Broken []File
}

// Survey is what one program would load.
type Survey struct {
	Search
	// Plugins has an entry for each of [Kinds].
	Plugins []Status
}

// ServesAll reports whether every plugin would be the running tfprov.
func (s Survey) ServesAll() bool {
	return !slices.ContainsFunc(s.Plugins, func(status Status) bool { return status.Loaded.State != Current })
}

// SurveyHere has an entry for each program that may run in the working directory.
func (p Program) SurveyHere() (surveys []Survey, err error) {
	searches, err := searchesHere()
	for _, search := range searches {
		survey := Survey{Search: search}
		for _, kind := range Kinds {
			survey.Plugins = append(survey.Plugins, p.statusOf(kind, search))
		}
		surveys = append(surveys, survey)
	}
	return surveys, err
}

// statusOf takes the highest version in a file's name, and among equals the first.
func (p Program) statusOf(kind plan.Kind, search Search) Status {
	status := Status{Kind: kind}
	var highest *version.Version
	for _, path := range candidates(search) {
		named, versionText := ParseName(path)
		numbered, err := version.NewVersion(versionText)
		if named != kind || err != nil {
			continue
		}
		file := p.inspect(path)
		info, err := os.Stat(path)
		switch {
		case file.State == Broken:
			status.Broken = append(status.Broken, file)
		case err != nil || info.IsDir():
		case highest == nil || numbered.GreaterThan(highest):
			status.Loaded, highest = file, numbered
		}
	}
	return status
}

func candidates(search Search) (paths []string) {
	for _, dir := range search.Dirs {
		entries, _ := os.ReadDir(dir) // Terraform too passes over what it cannot read.
		for _, entry := range entries {
			if IsPluginName(entry.Name()) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}
