<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="capstan.library">
  <uses-sdk android:minSdkVersion="{api}" />
  <application>
    <!-- From Android 12, an app may load only those of the vendor's libraries that it names. -->
    <uses-native-library android:name="libOpenCL.so" android:required="false" />
  </application>
</manifest>
