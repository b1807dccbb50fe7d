print('{"priority": "low", "reason": "As ever"}')
