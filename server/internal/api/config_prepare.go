package api

import (
	"cmp"
	"strings"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/render"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/config"
)

// The values of an override set's onError.
const (
	onErrorFail = "fail"
	onErrorSkip = "skip"
)

func (d *deps) configSetItem(msg *berthv1.ConfigSet) (resource.Item, error) {
	if err := resource.CheckName("a config set", msg.GetName()); err != nil {
		return resource.Item{}, err
	}
	set, err := configSetFromProto(msg.GetName(), msg.GetFiles(), msg.GetOverrides(), d.Limits)
	if err != nil {
		return resource.Item{}, err
	}
	return config.SetItem(set, d.Renders)
}

func (d *deps) overridesItem(msg *berthv1.Overrides) (resource.Item, error) {
	if err := resource.CheckName("an override set", msg.GetName()); err != nil {
		return resource.Item{}, err
	}
	overrides, err := overridesFromProto(msg, msg.GetName(), d.Limits)
	if err != nil {
		return resource.Item{}, err
	}
	return config.OverridesItem(overrides, d.Renders)
}

func sourceFromProto(f *berthv1.File) render.Source {
	return render.Source{Name: f.GetName(), Data: fileString(f)}
}

func fileSpecsFromProto(files []*berthv1.ConfigFile) ([]render.FileSpec, error) {
	specs := make([]render.FileSpec, len(files))
	for i, f := range files {
		chart, chartErr := folderFromProto(f.GetChart())
		manifests, manifestsErr := folderFromProto(f.GetManifests())
		if err := cmp.Or(chartErr, manifestsErr); err != nil {
			return nil, err
		}
		base := sourceFromProto(f.GetBase())
		baseName := base.Name[strings.LastIndexAny(base.Name, `/\`)+1:]
		specs[i] = render.FileSpec{
			Name: cmp.Or(f.GetName(), baseName), Base: base, BaseFormat: f.GetBaseFormat(), Format: f.GetFormat(),
			SharedKeys: f.GetSharedKeys(), SortKeys: f.GetSortKeys(), Interpolate: f.GetInterpolate(),
			Schema: sourceFromProto(f.GetSchema()), Sensitive: f.GetSensitive(),
			KubernetesSpec: render.KubernetesSpec{
				Chart: chart, Manifests: manifests, Release: f.GetRelease(), Namespace: f.GetNamespace(), Keep: f.GetKeep(),
			},
		}
	}
	return specs, nil
}

func folderFromProto(msg *berthv1.Folder) (*render.Folder, error) {
	if msg == nil {
		return nil, nil
	}
	folder := &render.Folder{Name: msg.GetName(), Entry: msg.GetEntry(), Files: make(map[string]string, len(msg.GetFiles()))}
	for _, file := range msg.GetFiles() {
		if _, repeated := folder.Files[file.GetName()]; repeated {
			return nil, problem.BadRequest("the folder %q has the file %q twice", msg.GetName(), file.GetName())
		}
		folder.Files[file.GetName()] = fileString(file)
	}
	return folder, nil
}

func configSetFromProto(name string, files []*berthv1.ConfigFile, overrides []string, lim limits.Limits) (*config.Set, error) {
	specs, err := fileSpecsFromProto(files)
	if err != nil {
		return nil, err
	}
	return config.NewSet(name, specs, overrides, lim)
}

func overridesFromProto(msg *berthv1.Overrides, name string, lim limits.Limits) (*config.Overrides, error) {
	selector, err := config.ParseSelector(msg.GetSelector())
	if err != nil {
		return nil, err
	}
	spec := render.OverridesSpec{Name: name, Documents: map[string]render.Source{}}
	if spec.Files, err = fileSpecsFromProto(msg.GetFiles()); err != nil {
		return nil, err
	}
	switch onError := strings.ToLower(msg.GetOnError()); onError {
	case "", onErrorFail, onErrorSkip:
		spec.SkipBroken = onError == onErrorSkip
	default:
		return nil, problem.BadRequest("onError is %q or %q, not %q", onErrorFail, onErrorSkip, msg.GetOnError())
	}
	for key, document := range msg.GetDocuments() {
		if key == "" {
			return nil, problem.BadRequest("override set %q has a document with no key; its key is the name of the file to change", name)
		}
		spec.Documents[key] = sourceFromProto(document)
	}
	if msg.GetManifest() != nil {
		if len(spec.Documents) > 0 {
			return nil, problem.BadRequest("override set %q has both documents and a manifest; give one", name)
		}
		if spec.Documents, err = manifestDocuments(sourceFromProto(msg.GetManifest()), name, lim); err != nil {
			return nil, err
		}
	}
	return config.NewOverrides(spec, selector, lim), nil
}

// manifestDocuments reads a manifest's only ConfigMap, or the one called name.
func manifestDocuments(manifest render.Source, name string, lim limits.Limits) (map[string]render.Source, error) {
	manifest.Name = cmp.Or(manifest.Name, name)
	configMaps, _, err := render.ReadManifest(manifest, lim)
	switch {
	case err != nil:
		return nil, err
	case len(configMaps) == 0:
		return nil, problem.BadRequest("the manifest %q has no valid document with apiVersion: v1 and kind: ConfigMap", manifest.Name)
	}
	return config.ChooseConfigMap(configMaps, manifest.Name, name)
}
