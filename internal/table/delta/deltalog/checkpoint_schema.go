package deltalog

import "github.com/keel/keel/types"

func field(name string, t types.Type) types.Field { return types.Field{Name: name, Type: t} }

var (
	textMap  = types.Map(types.String, types.String)
	textList = types.Array(types.String)

	vectorType = types.Struct(field("storageType", types.String), field("pathOrInlineDv", types.String),
		field("offset", types.Int), field("sizeInBytes", types.Int), field("cardinality", types.Long))
)

// The columns of a checkpoint. An add and a remove have their first fields in common.
var (
	addColumn = field("add", types.Struct(
		field("path", types.String), field("partitionValues", textMap), field("size", types.Long),
		field("dataChange", types.Boolean), field("deletionVector", vectorType), field("baseRowId", types.Long),
		field("defaultRowCommitVersion", types.Long),
		field("modificationTime", types.Long), field("tags", textMap), field("clusteringProvider", types.String),
		field("stats", types.String)))
	removeColumn = field("remove", types.Struct(append(addColumn.Type.Fields[:ownFields:ownFields],
		field("deletionTimestamp", types.Long), field("extendedFileMetadata", types.Boolean))...))
	metadataColumn = field("metaData", types.Struct(
		field("id", types.String), field("name", types.String), field("description", types.String),
		field("format", types.Struct(field("provider", types.String), field("options", textMap))),
		field("schemaString", types.String), field("partitionColumns", textList), field("configuration", textMap),
		field("createdTime", types.Long)))
	protocolColumn = field("protocol", types.Struct(
		field("minReaderVersion", types.Int), field("minWriterVersion", types.Int),
		field("readerFeatures", textList), field("writerFeatures", textList)))
	txnColumn = field("txn", types.Struct(
		field("appId", types.String), field("version", types.Long), field("lastUpdated", types.Long)))
	domainColumn = field("domainMetadata", types.Struct(
		field("domain", types.String), field("configuration", types.String), field("removed", types.Boolean)))
	sidecarColumn = field("sidecar", types.Struct(
		field("path", types.String), field("sizeInBytes", types.Long), field("modificationTime", types.Long),
		field("tags", textMap)))
	checkpointColumn = field("checkpointMetadata", types.Struct(field("version", types.Long), field("tags", textMap)))
)

// The positions of the fields of an add and of a remove.
const (
	pathField = iota
	partitionsField
	sizeField
	dataChangeField
	vectorField
	baseRowField
	rowVersionField
	ownFields
)

const (
	modifiedField = ownFields + iota
	tagsField
	providerField
	statsField
)

const (
	deletedField = ownFields + iota
	extendedField
)

// parsedStats is the field of an add that holds its statistics as a struct.
const parsedStats = "stats_parsed"
