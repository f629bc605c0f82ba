package decode

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
)

// Size estimates the bytes that columns of a row group take in memory.
func Size(group *meta.RowGroup, nodes []*meta.Node) int64 {
	size := 0.0
	for _, node := range nodes {
		size += float64(group.Rows) * float64(vector.Bit(!node.IsLeaf())*vector.LayoutOf(node.Type).Width())
		for leaf := range node.Leaves {
			size += leafSize(&group.Chunks[leaf.Index], leaf)
		}
	}
	return int64(min(size, 1<<50))
}

func leafSize(chunk *meta.Chunk, leaf *meta.Node) float64 {
	layout := vector.LayoutOf(leaf.Type)
	size := float64(chunk.Values) * float64(layout.Width())
	switch {
	case layout != vector.String:
		return size
	case chunk.TextBytes > 0:
		return size + float64(chunk.TextBytes)
	}
	// A dictionary hides how much text there is, so the bounds serve as samples.
	present := float64(chunk.Values - max(chunk.Nulls, 0))
	typical := max(float64(leaf.Width), float64(len(chunk.Min)+len(chunk.Max))/2)
	return size + max(float64(chunk.Uncompressed)-4*present, typical*present, 0)
}

// Holds estimates the memory that reading columns of a row group takes if nothing is spilled.
func Holds(footer *meta.File, group *meta.RowGroup, nodes []*meta.Node) (bytes int64) {
	compressed := int64(0) // all columns share one buffer for that
	for _, node := range nodes {
		bytes += holds(footer, group, node, largestPage)
		for leaf := range node.Leaves {
			chunk := &group.Chunks[leaf.Index]
			compressed = max(compressed, perPage(footer, chunk, chunk.Size))
		}
	}
	return bytes + compressed
}

const largestPage = 1 << 31

// holds estimates a page and a dictionary of each leaf, each of at most so many bytes, and the leaf's small buffers.
func holds(footer *meta.File, group *meta.RowGroup, node *meta.Node, most int64) (bytes int64) {
	const smallBuffers, usualDictionary = 32 << 10, 1 << 20
	for leaf := range node.Leaves {
		chunk, dictionary := &group.Chunks[leaf.Index], int64(0)
		if stored := min(chunk.DictionaryBytes, chunk.Size); stored > 0 {
			// The footer has only its compressed size. Other pages may have shrunk as much, or not at all.
			alike := min(float64(stored)/float64(chunk.Size)*float64(chunk.Uncompressed), largestPage)
			dictionary = max(min(chunk.Uncompressed-(chunk.Size-stored), max(int64(alike), usualDictionary)), 0)
		}
		// A dictionary is held as it is stored and as a vector.
		bytes += smallBuffers + min(perPage(footer, chunk, chunk.Uncompressed-dictionary), most) + min(2*dictionary, most)
	}
	return bytes
}

// perPage divides bytes among the pages of a chunk. A writer that neither counts nor indexes its pages, such as DuckDB,
// may put a whole chunk in one.
func perPage(footer *meta.File, chunk *meta.Chunk, bytes int64) int64 {
	most := int64(largestPage)
	switch {
	case footer.CreatedBy == meta.Keel:
		most = largePage
	case chunk.DataPages == 0 && chunk.OffsetIndex.Size > 0:
		most = usualPage
	}
	return min(max(bytes, 0)/int64(max(chunk.DataPages, 1)), most)
}
