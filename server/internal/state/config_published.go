package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/value"
)

// How many published versions of a config set are kept.
const keptConfigVersions = 10

// ReasonNotPublished says that a config set has no published files, or not that version.
const ReasonNotPublished problem.Reason = "NOT_PUBLISHED"

var (
	// By config set.
	publications = newTable("config-publications", "publication", keepBytes, decodeJSON[Publication])
	// By config set and version.
	publishedFiles = newTable("config-files", "published version", keepOnUse, decodeRenderedFiles)
)

// Publication is the history of what a config set published.
type Publication struct {
	Versions []ConfigVersion `json:"versions"` // the newest first
	// Live says that the newest version is published, and was not withdrawn.
	Live bool `json:"live"`
	// Skipped has the places of the broken overrides that the last sync reported.
	Skipped []string `json:"skipped,omitempty"`
}

// ConfigVersion is one publication of a config set.
type ConfigVersion struct {
	Number   int       `json:"number"`
	Hash     string    `json:"hash"`
	Revision Revision  `json:"revision"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor,omitempty"`
	// RestoredFrom is the version whose files a rollback took, or zero.
	RestoredFrom int `json:"restoredFrom,omitempty"`
}

// Current returns the version that is published, whose number is zero if none is.
func (p Publication) Current() ConfigVersion {
	if !p.Live {
		return ConfigVersion{}
	}
	return p.Versions[0]
}

// Publication returns the history of a config set that exists.
func (s *Snapshot) Publication(name string) (Publication, error) {
	if _, err := configSets.Find(s, name); err != nil {
		return Publication{}, err
	}
	found, ok := publications.Get(s, name)
	if !ok {
		return Publication{}, nil
	}
	return found.Value()
}

// Published returns a version of a config set and its files. Zero means the current one.
func (s *Snapshot) Published(name string, number int) (ConfigVersion, []*render.File, error) {
	p, err := s.Publication(name)
	if err != nil {
		return ConfigVersion{}, nil, err
	}
	if number == 0 && !p.Live {
		return ConfigVersion{}, nil, notPublished(name, "has nothing published; sync it first")
	}
	number = cmp.Or(number, p.Current().Number)
	i := slices.IndexFunc(p.Versions, func(v ConfigVersion) bool { return v.Number == number })
	if i < 0 {
		return ConfigVersion{}, nil, notPublished(name, fmt.Sprintf("has no version %d; %s", number, p.kept()))
	}
	files, _, err := publishedFiles.Load(s, versionKey(name, number))
	return p.Versions[i], files, err
}

func (p Publication) kept() string {
	switch len(p.Versions) {
	case 0:
		return "it was never published"
	case 1:
		return fmt.Sprintf("it has only version %d", p.Versions[0].Number)
	default:
		return fmt.Sprintf("versions %d to %d are kept", p.Versions[len(p.Versions)-1].Number, p.Versions[0].Number)
	}
}

func notPublished(name, why string) error {
	return problem.New(problem.Missing, ReasonNotPublished, "config set %q %s", name, why).
		With("kind", configSets.kind).With("name", name)
}

func versionKey(name string, number int) string { return joinKey(name, strconv.Itoa(number)) }

// ConfigStatus compares what a config set renders to, for no cluster, with what is published.
type ConfigStatus struct {
	Files     []*render.File
	Published ConfigVersion // its number is zero if nothing is
	// Changes is what a sync would change: every file, if nothing is published.
	Changes  []render.Change
	Warnings problem.List

	skipped problem.List
}

// NeedsInit reports that nothing is published.
func (c *ConfigStatus) NeedsInit() bool { return c.Published.Number == 0 }

// NeedsReload reports that what is published is out of date.
func (c *ConfigStatus) NeedsReload() bool { return !c.NeedsInit() && len(c.Changes) > 0 }

// ConfigStatus renders a stored set and compares it. The cache may be nil.
func (s *Snapshot) ConfigStatus(cache *render.Cache, name string) (*ConfigStatus, error) {
	set, _, err := s.ConfigSet(name)
	if err != nil {
		return nil, err
	}
	overrides, err := s.OverridesOf(set)
	if err != nil {
		return nil, err
	}
	merged, err := render.Merge(cache, set.Compiled, Applying(overrides, nil))
	if err != nil {
		return nil, err
	}
	status := &ConfigStatus{
		Warnings: slices.Concat(merged.Warnings, s.UnmatchedKeys(set), LeftOutWithoutCluster(overrides)), skipped: merged.Skipped,
	}
	if status.Files, err = merged.Render(resolveUnplaced); err != nil {
		return nil, err
	}
	status.Published, status.Changes, err = s.changesFromPublished(name, status.Files)
	return status, err
}

func resolveUnplaced(render.Reference) (*value.Value, error) {
	return nil, errors.New("a published set is for no cluster or instance; put this set in an app and commit its plan")
}

func (s *Snapshot) changesFromPublished(name string, files []*render.File) (ConfigVersion, []render.Change, error) {
	version, published, err := s.Published(name, 0)
	if err != nil && problem.ClassOf(err) != problem.Missing {
		return version, nil, err
	}
	return version, render.Diff(published, files), nil
}

// SyncConfigSet publishes a set if that would change anything. It returns the status from
// before, and the version that is published now.
func (tx *Tx) SyncConfigSet(cache *render.Cache, name string) (*ConfigStatus, ConfigVersion, error) {
	status, err := tx.ConfigStatus(cache, name)
	if err != nil {
		return nil, ConfigVersion{}, err
	}
	p, err := tx.Publication(name)
	if err != nil {
		return nil, ConfigVersion{}, err
	}
	tx.reportSkipped(name, &p, status.skipped)
	if len(status.Changes) > 0 {
		if err := tx.publish(name, &p, status.Files, status.Changes, 0); err != nil {
			return nil, ConfigVersion{}, err
		}
	}
	outcome, err := publications.PutJSON(tx, name, p)
	if outcome != Unchanged {
		reloadObserver.setBaseline(tx, name, tx.configInputs(name)+upToDate)
	}
	return status, p.Current(), err
}

// reportSkipped raises an event for each skipped override that the last sync did not have,
// so that a controller which syncs in a loop writes nothing.
func (tx *Tx) reportSkipped(name string, p *Publication, skipped problem.List) {
	reported := p.Skipped
	p.Skipped = nil
	for _, broken := range skipped {
		place := broken.Pos.String()
		p.Skipped = append(p.Skipped, place)
		if !slices.Contains(reported, place) {
			tx.Emit(Event{
				Type: "configset.override_skipped", Kind: KindConfigSet, Name: name,
				Message: fmt.Sprintf("config set %q leaves out the override that is broken at %s", name, place),
				Details: map[string]string{"place": place},
			})
		}
	}
}

// publish adds a version to p, which the caller then stores.
func (tx *Tx) publish(name string, p *Publication, files []*render.File, changes []render.Change, restoredFrom int) error {
	data, err := encodeRenderedFiles(files)
	if err != nil {
		return err
	}
	version := ConfigVersion{
		Number: 1, Hash: render.Hash(files), Revision: tx.NextRevision(), Time: tx.Now(), Actor: tx.Actor(), RestoredFrom: restoredFrom,
	}
	if len(p.Versions) > 0 {
		version.Number += p.Versions[0].Number
	}
	publishedFiles.PutData(tx, versionKey(name, version.Number), data)
	p.Versions, p.Live = slices.Insert(p.Versions, 0, version), true
	for len(p.Versions) > keptConfigVersions {
		last := len(p.Versions) - 1
		publishedFiles.Delete(tx, versionKey(name, p.Versions[last].Number))
		p.Versions = p.Versions[:last]
	}

	event := changeEvent("configset.published", name, fmt.Sprintf("published version %d", version.Number), changes)
	event.Details["version"], event.Details["hash"] = strconv.Itoa(version.Number), version.Hash
	if restoredFrom != 0 {
		event.Details["restoredFrom"] = strconv.Itoa(restoredFrom)
	}
	tx.Emit(event)
	return nil
}

// changeEvent names the first few changed paths, and no value.
func changeEvent(eventType, name, what string, changes []render.Change) Event {
	const mostNamed = 10
	var paths []string
	for _, change := range changes[:min(len(changes), mostNamed)] {
		paths = append(paths, strings.TrimSpace(fmt.Sprintf("%s %.200s", change.File, change.Path)))
	}
	if len(changes) > mostNamed {
		paths = append(paths, fmt.Sprintf("and %d more", len(changes)-mostNamed))
	}
	return Event{
		Type: eventType, Kind: KindConfigSet, Name: name,
		Message: fmt.Sprintf("config set %q %s: %s", name, what, cmp.Or(strings.Join(paths, ", "), "layout only")),
		Details: map[string]string{"changes": strconv.Itoa(len(changes))},
	}
}

// RollbackConfigSet publishes an earlier version's files again, as a new version, unless they
// are published now. Zero means the version before the current one, or a withdrawn one.
func (tx *Tx) RollbackConfigSet(name string, number int) (ConfigVersion, []render.Change, error) {
	p, err := tx.Publication(name)
	if err != nil {
		return ConfigVersion{}, nil, err
	}
	if number == 0 {
		i := slices.IndexFunc(p.Versions, func(v ConfigVersion) bool { return v.Number != p.Current().Number })
		if i < 0 {
			return ConfigVersion{}, nil, problem.New(problem.Precondition, ReasonNotPublished,
				"config set %q has no earlier version; %s", name, p.kept())
		}
		number = p.Versions[i].Number
	}
	wanted, files, err := tx.Published(name, number)
	if err != nil {
		return ConfigVersion{}, nil, err
	}
	if wanted.Hash == p.Current().Hash {
		return p.Current(), nil, nil
	}
	_, changes, err := tx.changesFromPublished(name, tx.hidingToday(name, files))
	if err != nil {
		return ConfigVersion{}, nil, err
	}
	if err := tx.publish(name, &p, files, changes, number); err != nil {
		return ConfigVersion{}, nil, err
	}
	_, err = publications.PutJSON(tx, name, p)
	return p.Current(), changes, err
}

// hidingToday returns published files that also hide what their set has since called sensitive.
func (s *Snapshot) hidingToday(name string, files []*render.File) []*render.File {
	set, _, err := s.ConfigSet(name)
	if err != nil {
		return files
	}
	today := map[string][]string{}
	for _, spec := range set.Files {
		today[spec.Name] = spec.Sensitive
	}
	hiding := make([]*render.File, len(files))
	for i, f := range files {
		changed := *f
		changed.Sensitive = slices.Concat(f.Sensitive, today[f.Name])
		hiding[i] = &changed
	}
	return hiding
}

// WithdrawConfigSet leaves a set with nothing published. Its versions can still be restored.
func (tx *Tx) WithdrawConfigSet(name string) error {
	p, err := tx.Publication(name)
	if problem.ClassOf(err) == problem.Missing || err == nil && !p.Live {
		return nil
	}
	if err != nil {
		return err
	}
	p.Live = false
	reloadObserver.forget(tx, name)
	tx.Emit(Event{
		Type: "configset.withdrawn", Kind: KindConfigSet, Name: name,
		Message: fmt.Sprintf("config set %q has nothing published any more", name),
	})
	_, err = publications.PutJSON(tx, name, p)
	return err
}
