package draft

import (
	"slices"
	"strings"

	"mqttaudit/internal/policy"
	"mqttaudit/internal/topic"
)

// hostStates is where a host says that it is online, in Sparkplug 3 and in 2.2.
var hostStates = []string{"spBv1.0/STATE/+", "STATE/+"}

// edgeNode returns the group and the node of a path that an edge node publishes to.
func edgeNode(path string) (group, node string, ok bool) {
	levels := strings.Split(path, "/")
	if !topic.IsSparkplug(path) || len(levels) < 4 || levels[3] == "#" || strings.HasSuffix(levels[2], "CMD") {
		return "", "", false
	}
	return levels[1], levels[3], true
}

// sparkplugBranch gives an edge node all its message types and devices, and so its will.
func sparkplugBranch(path string) string {
	if group, node, ok := edgeNode(path); ok {
		return "spBv1.0/" + group + "/+/" + node + "/#"
	}
	return path
}

// edgeReads is what an edge node must be able to read, whether or not it holds it just now.
func (m *member) edgeReads() (paths []string) {
	for _, w := range m.writes {
		if group, node, ok := edgeNode(w.Filter); ok {
			paths = append(paths, "spBv1.0/"+group+"/NCMD/"+node, "spBv1.0/"+group+"/DCMD/"+node+"/#")
			paths = append(paths, hostStates...)
		}
	}
	return paths
}

// hostWrites is what a client that reads Sparkplug data may have to publish: a rebirth is asked for only after a loss.
func (s *site) hostWrites(m *member) []string {
	readsData := func(path string) bool {
		return topic.Overlap(path, "spBv1.0/+/NDATA/+") || topic.Overlap(path, "spBv1.0/+/DDATA/+/+") || topic.Overlap(path, "spBv1.0/+/NBIRTH/+")
	}
	mayRead := !s.readsSeen(m) && m.role() != policy.Gateway && m.edgeReads() == nil
	if !s.layout.sparkplug || m.entry == nil || !mayRead && !slices.ContainsFunc(s.awaited(m), readsData) {
		return nil
	}
	return append([]string{"spBv1.0/+/NCMD/+", "spBv1.0/+/DCMD/+/+"}, hostStates...)
}
