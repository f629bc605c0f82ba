package calendar

import (
	"strings"
	"time"
)

// namedRegions has the short names that the pattern letter z reads. As in Java, a name stands for a region, whose rules
// then give the offset: EST in July is New York's summer time.
//
// Names that Java gives to an unlikely region are left out, so that they fail and are not misread. It takes IST for
// Iceland, BST for Bougainville, GST for South Georgia and ACST for Acre.
var namedRegions = func() map[string]string {
	byName := map[string]string{}
	for region, names := range map[string]string{
		"Africa/Johannesburg": "SAST", "Africa/Lagos": "WAT", "Africa/Maputo": "CAT", "Africa/Nairobi": "EAT",

		"America/Argentina/Buenos_Aires": "ART ARST", "America/Asuncion": "PYT PYST", "America/Bogota": "COT",
		"America/Caracas": "VET", "America/Chicago": "CT CST CDT", "America/Denver": "MST MDT", "America/Guayaquil": "ECT",
		"America/Halifax": "AT AST ADT", "America/Juneau": "AKT AKST AKDT", "America/La_Paz": "BOT", "America/Lima": "PET",
		"America/Los_Angeles": "PT PST PDT", "America/Montevideo": "UYT UYST", "America/New_York": "ET EST EDT",
		"America/Sao_Paulo": "BRT BRST", "America/St_Johns": "NT NST NDT",

		"Asia/Almaty": "ALMT", "Asia/Baku": "AZT", "Asia/Bangkok": "ICT", "Asia/Dhaka": "BDT", "Asia/Hong_Kong": "HKT HKST",
		"Asia/Jakarta": "WIB", "Asia/Jayapura": "WIT", "Asia/Kabul": "AFT", "Asia/Karachi": "PKT PKST",
		"Asia/Kathmandu": "NPT", "Asia/Kuching": "MYT", "Asia/Makassar": "WITA", "Asia/Seoul": "KST KDT",
		"Asia/Singapore": "SGT", "Asia/Tashkent": "UZT", "Asia/Tbilisi": "GET", "Asia/Tehran": "IRST IRDT",
		"Asia/Tokyo": "JST JDT", "Asia/Yangon": "MMT",

		"Atlantic/Azores": "AZOT AZOST", "Atlantic/Canary": "WET WEST", "Europe/Bucharest": "EET EEST",
		"Europe/Istanbul": "TRT", "Europe/Moscow": "MSK MSD", "Europe/Paris": "CET CEST MET MEST", "UTC": "UTC GMT",

		"Australia/Adelaide": "ACDT", "Australia/Lord_Howe": "LHST LHDT", "Australia/Perth": "AWST AWDT",
		"Australia/Sydney": "AET AEST AEDT", "Pacific/Auckland": "NZT NZST NZDT", "Pacific/Chatham": "CHAST CHADT",
		"Pacific/Fiji": "FJT", "Pacific/Guam": "CHST", "Pacific/Honolulu": "HST HAST", "Pacific/Pago_Pago": "SST",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = region
		}
	}
	return byName
}()

// findZoneByName reads a short name in any case, or else an id.
func findZoneByName(name string) *time.Location {
	if region, ok := namedRegions[strings.ToUpper(name)]; ok {
		name = region
	}
	return findZoneByID(name)
}
