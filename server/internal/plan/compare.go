package plan

import (
	"cmp"
	"slices"

	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/topology"
)

// differ compares targets' files. Many targets share a pair of files, which it reads once.
type differ struct {
	known map[[2]*render.File][]render.Change
}

func newDiffer() *differ { return &differ{known: map[[2]*render.File][]render.Change{}} }

// fileComparison is how a target's files differ from those committed.
type fileComparison struct {
	// files are those to plan: where only the layout differs, with the committed bytes.
	files      []File
	keptLayout bool
	changes    []render.Change
	causes     []string

	seen map[render.Change]bool
}

func (d *differ) compare(before *Target, instances topology.IDs, files []File) fileComparison {
	if before == nil {
		return fileComparison{files: files}
	}
	c := fileComparison{files: slices.Clone(files)}
	// Both lists are in order, with the files of one name, one an instance, side by side.
	old, current := before.Files, c.files
	for len(old)+len(current) > 0 {
		order := cmp.Compare(len(current), len(old))
		if len(old) > 0 && len(current) > 0 {
			order = compareFileNames(old[0], current[0])
		}
		var was, now []File
		if order <= 0 {
			was, old = cutName(old)
		}
		if order >= 0 {
			now, current = cutName(current)
		}
		switch {
		case len(was) > 0 && len(now) > 0:
			d.compareName(&c, was, now)
		case len(now) > 0 && concerns(now, before.Instances):
			c.add(now[0], render.DiffFile(nil, now[0].File), []string{"file " + now[0].Path() + " is new"})
		case len(was) > 0 && concerns(was, instances):
			c.add(was[0], render.DiffFile(was[0].File, nil), []string{"file " + was[0].Path() + " is no longer configured"})
		}
	}
	c.seen = nil
	return c
}

func cutName(files []File) (sameName, rest []File) {
	end := 1
	for end < len(files) && files[end].Name == files[0].Name && files[end].Origin.ConfigSet == files[0].Origin.ConfigSet {
		end++
	}
	return files[:end], files[end:]
}

// concerns reports whether any of files is for one of instances. A file that comes or
// goes with its instance is part of scaling, and makes nothing reload.
func concerns(files []File, instances topology.IDs) bool {
	return slices.ContainsFunc(files, func(f File) bool { return f.Instance == NoInstance || instances.Contains(f.Instance) })
}

// compareName compares the files of one name, and may give now the bytes of was.
func (d *differ) compareName(c *fileComparison, was, now []File) {
	for i, file := range now {
		at, paired := slices.BinarySearchFunc(was, file.Instance, func(f File, id topology.ID) int { return cmp.Compare(f.Instance, id) })
		if !paired && file.Instance != NoInstance && was[0].Instance != NoInstance {
			continue
		}
		if !paired {
			at = 0 // it was the same for all instances and no longer is, or the reverse
		}
		old := was[at]
		if changes := d.diff(old.File, file.File); len(changes) > 0 {
			c.add(file, changes, fileCauses(old, file))
			continue
		}
		c.keptLayout = c.keptLayout || old.Hash != file.Hash
		if slices.Equal(old.Sensitive, file.Sensitive) {
			now[i].File = old.File
		} else {
			now[i].File = new(*old.File)
			now[i].Sensitive = file.Sensitive
		}
	}
}

func (d *differ) diff(before, after *render.File) []render.Change {
	if before.Hash == after.Hash && before.Format == after.Format {
		return nil
	}
	pair := [2]*render.File{before, after}
	changes, ok := d.known[pair]
	if !ok {
		changes = render.DiffFile(before, after)
		d.known[pair] = changes
	}
	return changes
}

func (c *fileComparison) add(file File, changes []render.Change, causes []string) {
	for _, change := range changes {
		change.File = file.Path()
		if file.Instance != NoInstance {
			// The same change to each instance's file is told once.
			if c.seen[change] {
				continue
			}
			if c.seen == nil {
				c.seen = map[render.Change]bool{}
			}
			c.seen[change] = true
		}
		c.changes = append(c.changes, change)
	}
	for _, cause := range causes {
		if !slices.Contains(c.causes, cause) {
			c.causes = append(c.causes, cause)
		}
	}
}
