"""Git, folders, archives and patches, each read as a pair of trees and then as changes."""
