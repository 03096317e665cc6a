package format1

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/stored"
)

// The JSON of format 1 spelt each name as its Go field is spelt here, but for the first letter.

func events(data []byte) (*stored.Events, error) {
	var old []struct {
		Type, Kind, Name, Message, Actor string
		Details                          map[string]string
		Time                             time.Time
	}
	err := json.Unmarshal(data, &old)
	m := &stored.Events{}
	for _, e := range old {
		m.UnixNanos, m.Actor = e.Time.UnixNano(), e.Actor
		m.Events = append(m.Events, &stored.Event{Type: e.Type, Kind: e.Kind, Name: e.Name, Message: e.Message, Details: e.Details})
	}
	return m, err
}

func request(data []byte) (*stored.Request, error) {
	f := fields{rest: data}
	fingerprint := f.bytes()
	return &stored.Request{Fingerprint: fingerprint, Result: f.rest}, f.err
}

// requestAge moves the time and the request's key from the record into its name.
func requestAge(row *db.Row) error {
	f := fields{rest: row.Data}
	millis := strconv.FormatInt(f.number(), 10)
	row.Name, row.Data = db.Under(millis)+string(f.rest), nil
	return f.err
}

func membership(data []byte) (*stored.Membership, error) {
	return &stored.Membership{Set: string(data)}, nil
}

func clusterRecord(data []byte) (*stored.Cluster, error) {
	f := fields{rest: data}
	m := &stored.Cluster{State: int32(f.number()), Weight: uint32(f.number()), Vars: f.text()}
	for len(f.rest) > 0 {
		m.Labels = append(m.Labels, &stored.Label{Key: f.text(), Value: f.text()})
	}
	return m, f.err
}

func intentRecord(data []byte) (*stored.Intent, error) {
	f := fields{rest: data}
	name := f.text()
	return &stored.Intent{Source: &stored.File{Name: name, Content: string(f.rest)}}, f.err
}

func placementRecord(data []byte) (*stored.Placement, error) {
	return sameFields[*stored.Placement](data)
}

func deploymentSource(data []byte) (*stored.DeploymentSource, error) {
	f := fields{rest: data}
	var header struct {
		Files, ImportPaths, Removed []string
		Entry, InputsFile, Inputs   string
		InputTexts                  map[string]string
	}
	if err := json.Unmarshal(f.bytes(), &header); err != nil {
		return nil, err
	}
	m := &stored.DeploymentSource{
		Entry: header.Entry, ImportPaths: header.ImportPaths, InputsJson: []byte(header.Inputs), InputTexts: header.InputTexts,
		Removed: header.Removed, Archive: f.bytes(), InputsFile: &stored.File{Name: header.InputsFile, Content: f.text()},
	}
	for _, name := range header.Files {
		m.Files = append(m.Files, &stored.File{Name: name, Content: f.text()})
	}
	return m, f.err
}

func instancePool(data []byte) (*stored.InstancePool, error) {
	var old struct {
		Ranges [][2]int64
		Next   int64
	}
	err := json.Unmarshal(data, &old)
	m := &stored.InstancePool{Next: old.Next}
	for _, r := range old.Ranges {
		m.Ids = append(m.Ids, &stored.IdRange{First: r[0], Last: r[1]})
	}
	return m, err
}

func instanceReport(data []byte) (*stored.InstanceReport, error) {
	return &stored.InstanceReport{Attributes: string(data)}, nil
}

// textOrData is a file whose content was Text if it was UTF-8, and otherwise Data.
type textOrData struct {
	Name, Text string
	Data       []byte
}

func (t textOrData) file() *stored.File {
	return &stored.File{Name: t.Name, Content: t.Text + string(t.Data)}
}

func configSet(data []byte) (*stored.ConfigSet, error) {
	var old struct {
		Files []struct {
			Name, BaseFormat, Format string
			Base, Schema             textOrData
			SharedKeys, Sensitive    []string
			SortKeys, Interpolate    bool
		}
		Overrides []string
	}
	err := json.Unmarshal(data, &old)
	m := &stored.ConfigSet{Overrides: old.Overrides}
	for _, f := range old.Files {
		m.Files = append(m.Files, &stored.ConfigFile{
			Name: f.Name, Base: f.Base.file(), BaseFormat: f.BaseFormat, Format: f.Format, SharedKeys: f.SharedKeys,
			SortKeys: f.SortKeys, Interpolate: f.Interpolate, Schema: f.Schema.file(), Sensitive: f.Sensitive,
		})
	}
	return m, err
}

func overrides(data []byte) (*stored.Overrides, error) {
	var old struct {
		Documents  map[string]textOrData
		Selector   string
		SkipBroken bool
	}
	err := json.Unmarshal(data, &old)
	m := &stored.Overrides{Documents: map[string]*stored.File{}, Selector: old.Selector, SkipBroken: old.SkipBroken}
	for key, document := range old.Documents {
		m.Documents[key] = document.file()
	}
	return m, err
}

func publication(data []byte) (*stored.Publication, error) {
	var old struct {
		Versions []struct {
			Number, RestoredFrom int32
			Hash, Actor          string
			Revision             int64
			Time                 time.Time
		}
		Live    bool
		Skipped []string
	}
	err := json.Unmarshal(data, &old)
	m := &stored.Publication{Live: old.Live, Skipped: old.Skipped}
	for _, v := range old.Versions {
		m.Versions = append(m.Versions, &stored.PublishedVersion{
			Number: v.Number, Hash: v.Hash, Revision: v.Revision, UnixNanos: v.Time.UnixNano(), Actor: v.Actor, RestoredFrom: v.RestoredFrom,
		})
	}
	return m, err
}

func renderedFiles(data []byte) (*stored.RenderedFiles, error) {
	var old []struct {
		textOrData
		Format, Hash, Tree string
		Sensitive          []string
	}
	err := json.Unmarshal(data, &old)
	m := &stored.RenderedFiles{}
	for _, f := range old {
		m.Files = append(m.Files, &stored.RenderedFile{
			Name: f.Name, Content: f.file().Content, Format: f.Format, Hash: f.Hash, Sensitive: f.Sensitive, Tree: f.Tree,
		})
	}
	return m, err
}

func appRecord(data []byte) (*stored.App, error) {
	var old struct {
		Deployment string
		Components []struct {
			Node, Intent, Instances string
			ConfigSets              []string
		}
	}
	err := json.Unmarshal(data, &old)
	m := &stored.App{Deployment: old.Deployment}
	for _, c := range old.Components {
		m.Components = append(m.Components, &stored.Component{Node: c.Node, Intent: c.Intent, Sharing: c.Instances, ConfigSets: c.ConfigSets})
	}
	return m, err
}

func servedTarget(data []byte) (*stored.ServedTarget, error) {
	return &stored.ServedTarget{Hash: data}, nil
}
