package state

import (
	"fmt"
	"strings"

	"github.com/berth-io/berth/server/internal/render"
)

// reloadObserver reports published sets that have fallen out of date. Its digest is
// configInputs followed by a standing, so a set is rendered only when an input changed.
var reloadObserver = newObserver("config-observed",
	[]tableID{configSets.id, overrideSets.id, publications.id}, observeConfigSets)

// The standings of a published set. One that needs a reload also names what it would become.
const (
	upToDate     = "current"
	unrenderable = "broken"
)

func observeConfigSets(s *Snapshot, last func(name string) (string, bool)) []observation {
	var observations []observation
	for found := range publications.All(s) {
		if p, err := found.Value(); err != nil || !p.Live {
			continue
		}
		inputs := s.configInputs(found.Name)
		digest, _ := last(found.Name)
		now := observation{name: found.Name, digest: digest}
		if !strings.HasPrefix(digest, inputs) {
			standing, event := s.configStanding(found.Name)
			now.digest = inputs + standing
			if !strings.HasSuffix(digest, ";"+standing) {
				now.event = event
			}
		}
		observations = append(observations, now)
	}
	return observations
}

// configInputs names everything that a set's status depends on. It ends in its only ";".
func (s *Snapshot) configInputs(name string) string {
	p, _ := s.Publication(name)
	set, revision, err := s.ConfigSet(name)
	revisions := []Revision{p.Current().Revision, revision}
	if err == nil {
		for _, other := range set.Overrides {
			found, _ := overrideSets.Get(s, other)
			revisions = append(revisions, found.Revision)
		}
	}
	return fmt.Sprint(revisions) + ";"
}

func (s *Snapshot) configStanding(name string) (string, *Event) {
	status, err := s.ConfigStatus(nil, name)
	switch {
	case err != nil:
		// The error may quote a value, so the event only points to it.
		return unrenderable, &Event{
			Type: "configset.broken", Kind: KindConfigSet, Name: name,
			Message: fmt.Sprintf("config set %q no longer renders; its status says why, and what is published stays", name),
		}
	case !status.NeedsReload():
		return upToDate, nil
	}
	event := changeEvent("configset.needs_reload", name, "needs a reload", status.Changes)
	return fmt.Sprintf("%d to %s", status.Published.Number, render.Hash(status.Files)), &event
}
