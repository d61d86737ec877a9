package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/workflow"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	link      = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	names, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, name := range append(names, "../../README.md", "../../CHANGELOG.md") {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		pages[name] = string(text)
	}
	return pages
}

// A workflow's Python files are its page's Python, and its operators are the examples.
func TestEveryWorkflowInTheManualIsValid(t *testing.T) {
	checked := 0
	for name, page := range manual(t) {
		blocks := codeBlock.FindAllStringSubmatch(page, -1)
		read := func(path string) (text []byte, _ string, _ error) {
			for _, block := range blocks {
				if "."+block[1] == strings.Replace(filepath.Ext(path), ".py", ".python", 1) {
					text = append(text, block[2]...)
				}
			}
			return text, path, nil
		}
		for _, block := range blocks {
			if block[1] != "yaml" || !regexp.MustCompile(`(?m)^tasks:`).MatchString(block[2]) || !strings.Contains(block[2], "type:") {
				continue
			}
			checked++
			file := workflow.File{Name: name, ID: "example", Text: []byte(block[2]), Read: read, Operators: must(workflow.OpenDir("../../examples/operators")).Operators}
			if _, err := workflow.Parse(file); err != nil {
				t.Errorf("%v, in:\n%s", err, block[2])
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d workflows were found", checked)
	}
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages := manual(t)
	for name, page := range pages {
		for _, found := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
			target := name
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(name), found[1])
			}
			_, err := os.Stat(target)
			if err != nil || found[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == found[2]
			}) {
				t.Errorf("%s: %s leads nowhere", name, found[0])
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
