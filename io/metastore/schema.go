package metastore

// This file has what Keel uses of hive_metastore.thrift: the methods, and the numbers of the fields.

import (
	"fmt"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

type method struct {
	name string
	// isRepeatable says that a second call changes nothing more, and gets the same answer.
	isRepeatable bool
	// meanings has the exceptions that a statement can explain, by their fields in the result.
	meanings map[int16]error
}

var (
	getAllDatabases = method{"get_all_databases", true, nil}
	getDatabase     = method{"get_database", true, map[int16]error{1: catalog.ErrNotFound}}
	createDatabase  = method{"create_database", false, map[int16]error{1: catalog.ErrExists}}
	alterDatabase   = method{"alter_database", true, map[int16]error{2: catalog.ErrNotFound}}
	dropDatabase    = method{"drop_database", false, map[int16]error{1: catalog.ErrNotFound}}

	getAllTables    = method{"get_all_tables", true, nil}
	getTablesByType = method{"get_tables_by_type", true, nil}
	getTable        = method{"get_table_req", true, map[int16]error{2: catalog.ErrNotFound}}
	createTable     = method{"create_table", false, map[int16]error{1: catalog.ErrExists}}
	alterTable      = method{"alter_table_with_environment_context", true, nil}
	renameTable     = method{alterTable.name, false, nil}
	dropTable       = method{"drop_table", false, map[int16]error{1: catalog.ErrChanged}}

	getPartitionNames     = method{"get_partition_names", true, nil}
	getMatchingNames      = method{"get_partition_names_ps", true, map[int16]error{2: catalog.ErrChanged}}
	getPartition          = method{"get_partition_by_name", true, map[int16]error{2: catalog.ErrNotFound}}
	getPartitionsByFilter = method{"get_partitions_by_filter", true, map[int16]error{2: catalog.ErrChanged}}
	getPartitionsByNames  = method{"get_partitions_by_names", true, map[int16]error{2: catalog.ErrChanged}}
	addMissingPartitions  = method{"add_partitions_req", true, map[int16]error{2: catalog.ErrExists}}
	addNewPartitions      = method{addMissingPartitions.name, false, addMissingPartitions.meanings}
	alterPartitions       = method{"alter_partitions_with_environment_context", true, nil}
	dropPartitions        = method{"drop_partitions_req", true, nil}
)

// thrown returns the exception in a result, if there is one.
func (m method) thrown(server string, result wire.Struct) error {
	for field := range result {
		if field == resultValue {
			continue
		}
		message := result.Struct(field).Text(exceptionMessage)
		if meaning := m.meanings[field]; meaning != nil {
			return fmt.Errorf("%w: %s", meaning, message)
		}
		return fault.New(classRefused, "the metastore at %s refused %s: %s", server, m.name, message)
	}
	return nil
}

const (
	resultValue      = 0
	exceptionMessage = 1
	// noLimit stands for a count, which has only 16 bits.
	noLimit = int16(-1)
)

const (
	databaseName = iota + 1
	databaseDescription
	databaseLocation
	databaseParameters
	_
	databaseOwner
	databaseOwnerType
)

const (
	tableName = iota + 1
	tableDatabase
	tableOwner
	tableCreated
	_
	_
	tableStorage
	tablePartitionKeys
	tableParameters
	tableViewOriginalText
	tableViewExpandedText
	tableType
	tableID = 25
)

const (
	storageColumns = iota + 1
	storageLocation
	storageInputFormat
	storageOutputFormat
	_
	storageBucketCount
	storageSerDe
	storageBucketColumns
	storageSortColumns
	storageParameters
	_
	storageInSubfolders
)

const (
	serDeLibrary    = 2
	serDeParameters = 3
)

const (
	columnName = iota + 1
	columnType
	columnComment
)

const (
	partitionValues = iota + 1
	partitionDatabase
	partitionTable
	_
	_
	partitionStorage
	partitionParameters
)

// The values of tableType.
const (
	managedTable     = "MANAGED_TABLE"
	externalTable    = "EXTERNAL_TABLE"
	virtualView      = "VIRTUAL_VIEW"
	materializedView = "MATERIALIZED_VIEW"
)

// keepingStatistics is the EnvironmentContext of a change after which the server is not to measure the files.
func keepingStatistics() wire.Struct {
	return wire.Struct{1: wire.MapOf(map[string]string{"DO_NOT_UPDATE_STATS": "true"})}
}
