"""The judges. They read trees and never ask the author of a change."""
