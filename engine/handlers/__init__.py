"""What each command comes to. A handler checks everything before it emits anything, so a rejection changes nothing."""
