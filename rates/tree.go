package rates

import "strings"

// maxChildren bounds one level of a tree; the rest share a single Rest branch.
const maxChildren = 5000

// TreeQuery selects the part of the topic tree to total.
type TreeQuery struct {
	// Open reports whether a branch's children are wanted.
	Open func(path string) bool
	// Contains keeps only the topics that hold this text, in any letter case.
	Contains string
	Window   Window
}

// Branch is a level of the topic tree, with everything below it.
type Branch struct {
	Path   string
	Level  string // the last level of Path
	Rest   bool   // stands for its parent's children past the limit
	Topic  bool   // Path itself is published to
	Parent bool   // there are topics below it
	Topics int
	QoS    QoSSet
	Sum              // of the whole run
	Flow             // in the query's window
	Recent []float64 // as Totals.Recent
	// Children is in order of first appearance, and nil unless the branch is open.
	Children []*Branch

	byLevel map[string]*Branch
	cells   []cell // per history slice
}

// Tree totals the open branches and their children. The root stands for all topics.
func (m *Meter) Tree(q TreeQuery) *Branch {
	m.mu.Lock()
	defer m.mu.Unlock()
	history := m.history.slices
	root := &Branch{byLevel: map[string]*Branch{}, cells: make([]cell, len(history))}
	contains := strings.ToLower(q.Contains)
	for i := range m.dir.count {
		sum := m.records.sum(i)
		name := m.dir.name(i)
		if sum.Messages == 0 || contains != "" && !strings.Contains(strings.ToLower(name), contains) {
			continue
		}
		b := root.descend(name, q.Open)
		b.Topics++
		b.QoS |= m.records.qos(i)
		b.Add(sum)
		for s := range history {
			if cells := history[s].cells; i>>chunkBits < len(cells) && cells[i>>chunkBits] != nil {
				b.cells[s].add(cells[i>>chunkBits].at(i & chunkMask))
			}
		}
	}
	m.finish(root, q.Window)
	return root
}

// descend returns the deepest wanted branch on the way to a topic.
func (b *Branch) descend(name string, open func(string) bool) *Branch {
	for rest := name; ; {
		level, after, more := strings.Cut(rest, "/")
		above := name[:len(name)-len(rest)]
		crowded := len(b.Children) >= maxChildren
		child := b.byLevel[level]
		if child == nil && crowded {
			if len(b.Children) == maxChildren {
				b.Children = append(b.Children, &Branch{Path: above + "+", Level: "+", Rest: true, cells: make([]cell, len(b.cells))})
			}
			return b.Children[maxChildren]
		}
		if child == nil {
			child = &Branch{Path: name[:len(above)+len(level)], Level: level, cells: make([]cell, len(b.cells))}
			if open != nil && open(child.Path) {
				child.byLevel = map[string]*Branch{}
			}
			b.byLevel[level] = child
			b.Children = append(b.Children, child)
		}
		child.Topic = child.Topic || !more
		child.Parent = child.Parent || more
		if !more || child.byLevel == nil {
			return child
		}
		b = child
		rest = after
	}
}

func (m *Meter) finish(b *Branch, w Window) {
	for _, child := range b.Children {
		m.finish(child, w)
		b.Topics += child.Topics
		b.QoS |= child.QoS
		b.Add(child.Sum)
		for s, c := range child.cells {
			b.cells[s].add(c)
		}
		child.cells = nil
	}
	b.byLevel = nil
	b.Recent = m.history.spark(func(s int) uint32 { return b.cells[s].messages })
	if w == WholeRun {
		b.Flow = Flow{m.rate(b.Messages), m.rate(b.PayloadBytes)}
		return
	}
	var sum cell
	recent, seconds := m.history.window(w)
	for _, c := range b.cells[len(b.cells)-len(recent):] {
		sum.add(c)
	}
	b.Flow = sum.over(seconds)
}
