package kubernetes

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/yaml"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/agent"
)

// What needs an API server is tested in test/kubernetes.

func parseStream(text string) *manifest {
	file := &berthv1.RenderedFile{Name: "all.yaml", Format: "kubernetes", Content: &berthv1.RenderedFile_Text{Text: text}}
	return parse(&berthv1.Target{App: "shop", Component: "web", Files: []*berthv1.TargetFile{{File: file}}}, "default")
}

func TestABrokenManifestStillHasItsOtherObjects(t *testing.T) {
	m := parseStream(`# Namespace: shop
---
apiVersion: v1
kind: ConfigMap
metadata: {}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: listed, labels: null}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
`)
	require.EqualError(t, m.err, "all.yaml has an object (ConfigMap) without an apiVersion, a kind or a name")
	assert.True(t, m.has(ref{Kind: "ConfigMap", Namespace: "shop", Name: "listed"}))
	assert.True(t, m.has(ref{Kind: "Namespace", Name: "shop"}))
	assert.False(t, m.has(ref{Kind: "ConfigMap", Namespace: "default", Name: "listed"}))
}

func TestTwoVersionsOfOneObjectAreRefused(t *testing.T) {
	const object = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	distinct, err := withoutRepeats(parseStream(object + object).objects)
	require.NoError(t, err)
	assert.Len(t, distinct, 1)
	_, err = withoutRepeats(parseStream(object + object + "data: {b: c}\n").objects)
	assert.EqualError(t, err, "ConfigMap default/a is in this target twice, in all.yaml")
}

func TestARefusalOfASensitiveObjectQuotesNothing(t *testing.T) {
	o := object{ref: ref{Kind: "Deployment", Namespace: "shop", Name: "web"}, confidential: true}
	invalid := apierrors.NewInvalid(o.groupKind(), o.Name, field.ErrorList{field.Invalid(field.NewPath("spec", "token"), "hunter2", "is bad")})
	denied := apierrors.NewForbidden(schema.GroupResource{Resource: "deployments"}, o.Name, errors.New("the webhook saw hunter2"))
	for _, refusal := range []error{invalid, denied} {
		assert.NotContains(t, explain(o, refusal).Error(), "hunter2")
	}
	assert.Contains(t, explain(o, invalid).Error(), "Deployment shop/web: Invalid at spec.token (FieldValueInvalid)")
}

func TestHealth(t *testing.T) {
	const job, widget = "apiVersion: batch/v1\nkind: Job\n", "apiVersion: example.org/v1\nkind: Widget\nmetadata: {generation: 2}\n"
	for text, want := range map[string]agent.State{
		job + "status: {active: 1, startTime: '2026-01-01T00:00:00Z'}":                          agent.Applying,
		job + "status: {conditions: [{type: Complete, status: 'True'}]}":                        agent.Healthy,
		job + "status: {conditions: [{type: Failed, status: 'True'}]}":                          agent.Failed,
		"apiVersion: v1\nkind: Pod\nstatus: {phase: Failed}":                                    agent.Failed,
		widget + "status: {conditions: [{type: Ready, status: 'False'}]}":                       agent.Applying,
		widget + "status: {observedGeneration: 1}":                                              agent.Applying,
		widget + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}": agent.Applying,
		widget + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}": agent.Healthy,
		widget: agent.Healthy,
	} {
		live := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(text), &live.Object))
		assert.Equal(t, want, healthOf(live).state, text)
	}
}
