package openapi_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/gen/openapi"
)

type schema struct {
	Type, Description string
	Ref               string `json:"$ref"`
	Enum, Required    []string
	Items             *schema
	Properties        map[string]schema
}

func definitions(t *testing.T) map[string]schema {
	t.Helper()
	var document struct{ Definitions map[string]schema }
	require.NoError(t, json.Unmarshal([]byte(openapi.JSON()), &document))
	return document.Definitions
}

var (
	hasFewValues = regexp.MustCompile(`(?i)^(state|action|(base)?format|outcome)$`)
	quotedWord   = regexp.MustCompile(`"(\w+)"`)
)

// A comment with "such as" marks a field that takes any text.
func TestStatesActionsAndFormatsListTheirValues(t *testing.T) {
	for message, s := range definitions(t) {
		for name, field := range s.Properties {
			if field.Enum == nil && (field.Type != "string" || !hasFewValues.MatchString(name) || strings.Contains(field.Description, "such as")) {
				continue
			}
			assert.NotEmpty(t, field.Enum, "proto/openapi.yaml lacks the values of %s.%s", message, name)
			for _, word := range quotedWord.FindAllStringSubmatch(field.Description, -1) {
				assert.Contains(t, field.Enum, word[1], "proto/openapi.yaml lacks a value of %s.%s", message, name)
			}
		}
	}
}

func TestRequiredFieldsExist(t *testing.T) {
	all := definitions(t)
	assert.Equal(t, []string{"selector"}, all["LabelClustersRequest"].Required)
	for message, s := range all {
		for _, name := range s.Required {
			assert.Contains(t, s.Properties, name, message)
		}
	}
}

func TestAnErrorsDetailsHaveItsReason(t *testing.T) {
	all := definitions(t)
	detail := *all["Status"].Properties["details"].Items
	for detail.Ref != "" {
		detail = all[strings.TrimPrefix(detail.Ref, "#/definitions/")]
	}
	assert.Contains(t, detail.Properties, "reason")
	assert.Contains(t, detail.Properties, "problems")
}
