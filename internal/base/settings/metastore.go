package settings

// MetastoreProperty is the property of [Settings.Hadoop] that names a Hive metastore.
const MetastoreProperty = "hive.metastore.uris"
