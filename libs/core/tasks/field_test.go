package tasks_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Go hides an embedded struct's field behind an outer one of the same name, whatever their keys are.
func TestNoTypeLosesAKeyOfAStructThatItEmbeds(t *testing.T) {
	for _, taskType := range tasks.Public() {
		for _, key := range keysWithin(taskType.Spec) {
			if !slices.ContainsFunc(taskType.Fields(), func(field tasks.Field) bool { return field.Name == key }) {
				t.Errorf("%s does not take %s", taskType.Name, key)
			}
		}
	}
}

func keysWithin(spec reflect.Type) (keys []string) {
	for field := range spec.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" && field.Anonymous {
			keys = append(keys, keysWithin(field.Type)...)
		} else if key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}
