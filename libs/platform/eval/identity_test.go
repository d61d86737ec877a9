package eval

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
)

// relist returns the list that follows old, as a clear would make it.
func relist(t *testing.T, old *record.List, items string) *record.List {
	list := &record.List{}
	if err := json.Unmarshal([]byte(items), &list.Items); err != nil {
		t.Fatal(err)
	}
	if old == nil {
		return list
	}
	stored, _ := json.Marshal(old)
	if err := (&Evaluator{Artifacts: new(artifact.Store)}).keepIdentities(t.Context(), &record.FormerList{List: record.Value{JSON: stored}}, list); err != nil {
		t.Fatal(err)
	}
	return list
}

func numbers(list *record.List) (all []int) {
	for position := range list.Items {
		all = append(all, list.Identity(position).Number)
	}
	return all
}

func TestItemsKeepTheirNumbers(t *testing.T) {
	for name, c := range map[string]struct {
		lists []string
		want  []int
	}{
		"one comes first":       {[]string{`["north","south"]`, `["east","north","south"]`}, []int{2, 0, 1}},
		"one replaces another":  {[]string{`["north","south"]`, `["east","south"]`}, []int{2, 1}},
		"one comes back":        {[]string{`["north","south"]`, `["south"]`, `["west","north"]`}, []int{2, 0}},
		"equal items":           {[]string{`["a","a"]`, `["b","a","a","a"]`}, []int{2, 0, 1, 3}},
		"a file is touched":     {[]string{`[{"name":"n.csv","size":1}]`, `[{"name":"e.csv","size":1},{"name":"n.csv","size":2}]`}, []int{1, 0}},
		"rows with one key":     {[]string{`[{"d":1,"r":"n"},{"d":1,"r":"s"}]`, `[{"d":1,"r":"e"},{"d":1,"r":"n"},{"d":1,"r":"s"}]`}, []int{2, 0, 1}},
		"rows are renumbered":   {[]string{`[{"i":1,"r":"n"},{"i":2,"r":"s"}]`, `[{"i":1,"r":"e"},{"i":2,"r":"n"},{"i":3,"r":"s"}]`}, []int{2, 0, 1}},
		"a time comes first":    {[]string{`[["9:00","n"],["9:00","s"]]`, `[["9:30","e"],["9:30","n"],["9:30","s"]]`}, []int{2, 0, 1}},
		"a count comes first":   {[]string{`[[5,"n"],[7,"s"]]`, `[[6,"n"],[7,"s"]]`}, []int{0, 1}},
		"a text is shared":      {[]string{`[["n","EU"],["s","EU"]]`, `[["e","EU"],["s","EU"]]`}, []int{2, 1}},
		"a URL is signed anew":  {[]string{`["https://h/n.csv?s=1"]`, `["https://h/e.csv?s=2","https://h/n.csv?s=3"]`}, []int{1, 0}},
		"a folder is made anew": {[]string{`["/tmp/x/n.csv"]`, `["/tmp/y/e.csv","/tmp/y/n.csv"]`}, []int{1, 0}},
		"folders with one name": {[]string{`["n/a.csv","s/a.csv"]`, `["e/a.csv","n/a.csv","s/a.csv"]`}, []int{2, 0, 1}},
		"random names":          {[]string{`["/in/tmpxq.csv","/in/tmpab.csv"]`, `["/in/tmpzz.csv","/in/tmpcd.csv"]`}, []int{0, 1}},
		"random ids":            {[]string{`["0f8fad5b-d9cb-469f"]`, `["7c9e6679-7425-40de"]`}, []int{0}},
		"all were replaced":     {[]string{`["/tmp/in/north-20270101.csv"]`, `["/tmp/in/east-20270102.csv"]`}, []int{1}},
		"all were archived":     {[]string{`["north","south"]`, `["east"]`}, []int{2}},
		"empty values":          {[]string{`[{},[],null]`, `[1,null,[],{}]`}, []int{3, 2, 1, 0}},
	} {
		var list *record.List
		for _, items := range c.lists {
			list = relist(t, list, items)
		}
		if got := numbers(list); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestNoNumberIsEverGivenToAnotherItem(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var list *record.List
		owners, mostCopies := map[int]string{}, map[string]int{}
		for range 6 {
			names := []string{"always"}
			for range random.IntN(8) {
				names = append(names, fmt.Sprint("item", random.IntN(6)))
			}
			random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
			items, _ := json.Marshal(names)
			list = relist(t, list, string(items))
			used, inList := map[int]bool{}, map[string]int{}
			for position, number := range numbers(list) {
				name := names[position]
				if owner, known := owners[number]; used[number] || known && owner != name {
					t.Fatalf("seed %d: %s has number %d, which was that of %s", seed, name, number, owner)
				}
				used[number] = true
				owners[number] = name
				inList[name]++
			}
			given := map[string]int{}
			for _, name := range owners {
				given[name]++
			}
			for name, copies := range inList {
				mostCopies[name] = max(mostCopies[name], copies)
				if given[name] != mostCopies[name] {
					t.Fatalf("seed %d: %s has had %d numbers, for at most %d copies", seed, name, given[name], mostCopies[name])
				}
			}
		}
	}
}
