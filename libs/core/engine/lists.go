package engine

import (
	stdheap "container/heap"
	"container/list"
	"maps"
	"slices"
)

// waitingLists has lists of tasks by name, each oldest first.
type waitingLists map[string]*list.List

func (w waitingLists) of(name string) *list.List {
	if w[name] == nil {
		w[name] = list.New()
	}
	return w[name]
}

// names lists, in order, those that have a task.
func (w waitingLists) names() []string {
	maps.DeleteFunc(w, func(_ string, l *list.List) bool { return l.Len() == 0 })
	return slices.Sorted(maps.Keys(w))
}

type membership struct {
	list    *list.List
	element *list.Element
}

// addToList puts the task at the end of l, and takes it off any other list.
func (t *task) addToList(l *list.List) {
	t.removeFromList()
	t.membership = membership{l, l.PushBack(t)}
}

func (t *task) removeFromList() {
	if t.membership.list != nil {
		t.membership.list.Remove(t.membership.element)
		t.membership = membership{}
	}
}

// tasksOn copies a list, which may be nil, so that a loop over its tasks can take them off it.
func tasksOn(l *list.List) (tasks []*task) {
	if l == nil {
		return nil
	}
	for element := l.Front(); element != nil; element = element.Next() {
		tasks = append(tasks, element.Value.(*task))
	}
	return tasks
}

// A heap is a container/heap whose members know their place in it, so that any can be taken out.
type heap[T member[T]] []T

type member[T any] interface {
	before(other T) bool
	// index points at the member's index plus one, which is 0 while it is in no heap.
	index() *int
}

func (h *heap[T]) put(m T) {
	if at := *m.index(); at > 0 {
		stdheap.Fix(h, at-1)
	} else {
		stdheap.Push(h, m)
	}
}

func (h *heap[T]) remove(m T) {
	if at := *m.index(); at > 0 {
		stdheap.Remove(h, at-1)
	}
}

func (h *heap[T]) Len() int           { return len(*h) }
func (h *heap[T]) Less(i, j int) bool { return (*h)[i].before((*h)[j]) }

func (h *heap[T]) Swap(i, j int) {
	all := *h
	all[i], all[j] = all[j], all[i]
	*all[i].index() = i + 1
	*all[j].index() = j + 1
}

func (h *heap[T]) Push(x any) {
	*h = append(*h, x.(T))
	*x.(T).index() = len(*h)
}

func (h *heap[T]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	*last.index() = 0
	return last
}
